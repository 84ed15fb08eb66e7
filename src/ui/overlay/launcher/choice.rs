//! One of a few values, chosen with the arrow keys.

/// It has at least one.
pub struct Choice<T> {
    options: Vec<(String, T)>,
    chosen: usize,
}

impl<T> Choice<T> {
    pub fn new(label: &str, first: T) -> Self {
        Self { options: vec![(label.into(), first)], chosen: 0 }
    }

    pub fn or(mut self, label: &str, value: T) -> Self {
        self.options.push((label.into(), value));
        self
    }

    pub fn has_others(&self) -> bool {
        self.options.len() > 1
    }

    pub fn label(&self) -> &str {
        &self.options[self.chosen].0
    }

    pub fn value(&self) -> &T {
        &self.options[self.chosen].1
    }

    pub fn step(&mut self, forward: bool) {
        let count = self.options.len();
        self.chosen = (self.chosen + if forward { 1 } else { count - 1 }) % count;
    }
}

impl<T: PartialEq> Choice<T> {
    /// A value that it lacks is added, under this label.
    pub fn choose(&mut self, label: &str, value: T) {
        self.chosen = self.options.iter().position(|(_, known)| *known == value).unwrap_or(self.options.len());
        if self.chosen == self.options.len() {
            self.options.push((label.into(), value));
        }
    }
}
