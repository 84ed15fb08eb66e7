//! Cuts a folder's path where it tells least.

use unicode_segmentation::UnicodeSegmentation;

use super::canvas::width;

/// The folders of one list. The beginning that they all share tells nothing.
#[derive(Default)]
pub struct Folders {
    shared_parts: usize,
}

impl Folders {
    pub fn among<'a>(paths: impl Iterator<Item = &'a str>) -> Self {
        let mut paths = paths.filter(|path| !path.is_empty());
        let first: Vec<&str> = paths.next().unwrap_or_default().split('/').collect();
        let shared = |path: &str| path.split('/').zip(&first).take_while(|(part, other)| part == *other).count();
        Self { shared_parts: paths.map(shared).min().unwrap_or(0) }
    }

    /// The last part goes last, and before it the first part that is not shared.
    pub fn fit(&self, path: &str, columns: u16) -> String {
        if width(path) <= columns {
            return path.into();
        }
        let parts: Vec<&str> = path.split('/').collect();
        let last = parts.len() - 1;
        let telling = self.shared_parts.max(1).min(last);
        let mut cuts = Vec::new();
        for start in 2..=telling {
            cuts.push(format!("…/{}", parts[start..].join("/")));
        }
        for start in telling + 2..=last {
            let root = if telling == 1 { parts[0] } else { "…" };
            cuts.push(format!("{root}/{}/…/{}", parts[telling], parts[start..].join("/")));
        }
        for start in telling..=last {
            cuts.push(format!("…/{}", parts[start..].join("/")));
        }
        cuts.into_iter().find(|cut| width(cut) <= columns).unwrap_or_else(|| end_of(path, columns))
    }
}

/// For a file, whose name and nearest folders tell most.
pub fn fit_by_end(path: &str, columns: u16) -> String {
    let cuts = path.match_indices('/').map(|(slash, _)| format!("…{}", &path[slash..]));
    [path.to_owned()].into_iter().chain(cuts).find(|cut| width(cut) <= columns).unwrap_or_else(|| end_of(path, columns))
}

fn end_of(text: &str, columns: u16) -> String {
    let mut used = 1;
    let fits = |part: &&str| {
        used += width(part);
        used <= columns
    };
    let mut kept: Vec<&str> = text.graphemes(true).rev().take_while(fits).collect();
    if columns > 0 {
        kept.push("…");
    }
    kept.into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitted<const N: usize>(paths: [&str; N], columns: u16) -> [String; N] {
        let folders = Folders::among(paths.into_iter());
        paths.map(|path| folders.fit(path, columns))
    }

    #[test]
    fn what_tells_two_folders_apart_is_cut_last() {
        let siblings = ["~/my project/services/billing", "~/my project/services/search"];
        assert_eq!(fitted(siblings, 20), ["…/services/billing", "…/services/search"]);
        assert_eq!(fitted(siblings, 10), ["…/billing", "…/search"]);
        assert_eq!(fitted(siblings, 5), ["…ling", "…arch"]);
        assert_eq!(
            fitted(["~/work/api/crates/core/src", "~/work/web/crates/core/src"], 14),
            ["…/api/…/src", "…/web/…/src"]
        );
    }
}
