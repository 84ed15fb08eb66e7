//! What can be pasted: the latest copies, and texts that have been given a name.

const MAX_COPIES: usize = 50;
const MAX_BUFFERS: usize = 200;
pub const MAX_BUFFER_BYTES: usize = 64 << 20;

pub struct PasteBuffer {
    pub name: String,
    pub text: String,
    /// It is no copy, so it stays until it is deleted, and is pasted only by its name.
    is_named: bool,
}

/// Newest first.
#[derive(Default)]
pub struct Buffers {
    all: Vec<PasteBuffer>,
    copies_made: u64,
}

impl Buffers {
    pub fn all(&self) -> &[PasteBuffer] {
        &self.all
    }

    /// With no name, the newest copy.
    fn place_of(&self, name: Option<&str>) -> Option<usize> {
        self.all.iter().position(|buffer| name.map_or(!buffer.is_named, |name| buffer.name == name))
    }

    pub fn get(&self, name: Option<&str>) -> Option<&str> {
        Some(&self.all[self.place_of(name)?].text)
    }

    pub fn delete(&mut self, name: Option<&str>) -> Option<String> {
        Some(self.all.remove(self.place_of(name)?).text)
    }

    /// The oldest copies make room for it.
    pub fn add_copy(&mut self, text: String) {
        let name = format!("buffer{}", self.copies_made);
        self.copies_made += 1;
        self.all.insert(0, PasteBuffer { name, text, is_named: false });
        while let Some(oldest @ 1..) = self.all.iter().rposition(|buffer| !buffer.is_named)
            && (self.all.iter().filter(|buffer| !buffer.is_named).count() > MAX_COPIES
                || self.bytes() > MAX_BUFFER_BYTES)
        {
            self.all.remove(oldest);
        }
    }

    fn bytes(&self) -> usize {
        self.all.iter().map(|buffer| buffer.text.len()).sum()
    }

    pub fn set(&mut self, name: Option<&str>, text: String) -> Result<(), &'static str> {
        let Some(name) = name else {
            self.add_copy(text);
            return Ok(());
        };
        let replaced = self.get(Some(name)).map(str::len);
        if self.bytes() - replaced.unwrap_or(0) + text.len() > MAX_BUFFER_BYTES
            || (replaced.is_none() && self.all.len() >= MAX_BUFFERS)
        {
            return Err("the buffers are at their limit of 200, or 64 MiB; delete some");
        }
        self.delete(Some(name));
        self.all.insert(0, PasteBuffer { name: name.into(), text, is_named: true });
        Ok(())
    }
}
