//! What `tests/fuzz/run` fuzzes: one function for each parser. Only that build makes this public.

mod files;
mod screens;
mod tmux;

pub use files::{dotfile, stream, tmux_config, transcript};
pub use screens::{checkpoint, client_input, pane_output, wire};
pub use tmux::tmux_words;

#[cfg(test)]
mod tests {
    #[test]
    fn seeded_mixtures_of_the_dictionary_pass_both_targets() {
        let unescape = |word: &str| -> Vec<u8> {
            let mut pieces = word.split("\\x");
            let first = pieces.next().unwrap().as_bytes().to_vec();
            let escaped =
                |piece: &str| [&[u8::from_str_radix(&piece[..2], 16).unwrap()], &piece.as_bytes()[2..]].concat();
            [first, pieces.flat_map(escaped).collect()].concat()
        };
        let lines = include_str!("../../tests/fuzz/sequences.dict").lines();
        let words: Vec<Vec<u8>> =
            lines.filter_map(|line| line.strip_prefix('"')?.strip_suffix('"')).map(unescape).collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let mut piece =
                || if random.bool() { words[random.usize(..words.len())].clone() } else { vec![random.u8(..)] };
            let input: Vec<u8> = (0..60).flat_map(|_| piece()).collect();
            super::pane_output(&input);
            super::client_input(&input);
        }
    }

    /// Each seed is tried whole, and then with a random part cut out of it.
    #[test]
    fn every_seed_and_every_finding_passes_its_target() {
        let targets = [
            ("checkpoint", super::checkpoint as fn(&[u8])),
            ("client_input", super::client_input),
            ("dotfile", super::dotfile),
            ("pane_output", super::pane_output),
            ("stream", super::stream),
            ("tmux_config", super::tmux_config),
            ("tmux_words", super::tmux_words),
            ("transcript", super::transcript),
            ("wire", super::wire),
        ];
        let seeds = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/seeds");
        for (name, target) in targets {
            for file in std::fs::read_dir(seeds.join(name)).unwrap() {
                let seed = std::fs::read(file.unwrap().path()).unwrap();
                target(&seed);
                let mut random = fastrand::Rng::with_seed(1);
                for _ in 0..20 {
                    let start = random.usize(..seed.len());
                    let end = seed.len().min(start + random.usize(..12));
                    target(&[&seed[..start], &seed[end..]].concat());
                }
            }
        }
    }
}
