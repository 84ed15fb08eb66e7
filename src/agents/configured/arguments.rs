//! The command line of a CLI of whose flags only `new` and `resume` are known.

use crate::agents::arguments::{Arguments, Grammar, Resume, Word};
use crate::config::{Description, ID_PLACE};
use crate::protocol::ConversationId;

/// Nearly every CLI that has one of these then chooses a conversation itself, or has none.
const UNMANAGED: &str = "-h --help --version --continue --resume --print";
const GRAMMAR: Grammar = Grammar {
    switches: UNMANAGED,
    one_value: "",
    optional_value: "",
    many_values: "",
    subcommands: "",
    short_joiner: "",
};

/// The words of `new` or `resume`, for one conversation.
pub fn filled(pattern: &[String], id: &ConversationId) -> Vec<String> {
    pattern.iter().map(|word| word.replace(ID_PLACE, id)).collect()
}

/// Takes the words of a pattern out of `args`, and returns the id that they had.
fn take(args: &mut Vec<String>, pattern: &[String]) -> Option<ConversationId> {
    let place = pattern.iter().position(|word| word.contains(ID_PLACE))?;
    let (before, after) = pattern[place].split_once(ID_PLACE)?;
    let id_in = |words: &[String]| {
        let id: ConversationId = words[place].strip_prefix(before)?.strip_suffix(after)?.parse().ok()?;
        (filled(pattern, &id) == words).then_some(id)
    };
    let (start, id) =
        args.windows(pattern.len()).enumerate().find_map(|(start, words)| Some((start, id_in(words)?)))?;
    args.drain(start..start + pattern.len());
    Some(id)
}

pub fn read(typed: &[String], description: &Description<'_>) -> Arguments {
    let mut read = Arguments { words: typed.into(), ..Arguments::default() };
    if let Some(id) = take(&mut read.words, description.resume) {
        read.resume = Resume::Id(id);
    } else {
        read.fresh_id = take(&mut read.words, description.new);
    }
    read.passes_through = GRAMMAR.has_flag(&read.words, UNMANAGED)
        || description.unmanaged_flags.iter().any(|flag| GRAMMAR.has_flag(&read.words, flag));
    let is_sentence = |text: &str| text.contains(char::is_whitespace);
    for (place, word) in GRAMMAR.split_at_dashes(&read.words).0.into_iter().enumerate() {
        match word {
            // As they were written, since not every CLI takes `--name=value`.
            Word::Flag(_, _, group) => read.flags.extend_from_slice(group),
            Word::Plain(text) if is_sentence(text) => read.prompt = Some(text.into()),
            Word::Plain(text) => {
                read.may_be_subcommand |= place == 0;
                read.flags.push(text.into());
            }
        }
    }
    read
}
