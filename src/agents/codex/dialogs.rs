//! Codex's dialogs. A hook that waits would hide them, so a request is answered with their own keys.
//!
//! The model writes most of what a dialog shows. So a dialog counts only if all of it fits exactly one request.

use super::Codex;
use crate::agents::dialog::{Buttons, Dialogs, Moment, OpenPart, ShownPart, ends_in_key_hint, top_of_any};
use crate::protocol::question::QuestionKind;
use crate::protocol::{Code, Key};

const RUN_TITLE: &str = "Would you like to run the following command?";
const EDIT_TITLE: &str = "Would you like to make the following edits?";
const PLAN_TITLE: &str = "Implement this plan?";
const APPROVAL_FOOT: &str = "Press enter to confirm or esc to cancel";
/// In place of the end of a command that the screen has no room for.
const CUT_MARK: &str = "[… ";
const PATCH_FILE_MARKS: [&str; 4] = ["Add File: ", "Update File: ", "Delete File: ", "Move to: "];

impl Dialogs for Codex {
    fn may_hide_one_at(&self, _: Moment) -> bool {
        true
    }

    fn find_unreported(&self, rows: &[String], moment: Moment) -> Option<usize> {
        if !ends_in_key_hint(rows) {
            return None;
        }
        match moment {
            Moment::Start => Some(top_of_any(rows)),
            Moment::AfterTurn => rows.iter().rposition(|row| row.trim() == PLAN_TITLE),
        }
    }

    fn find_request(&self, rows: &[String], open: &[OpenPart<'_>]) -> Option<ShownPart> {
        find_approval(rows, open).or_else(|| find_choice(rows, open))
    }
}

/// Text without what wrapping adds and takes away.
fn squashed<S: AsRef<str>>(rows: &[S]) -> String {
    rows.iter().flat_map(|row| row.as_ref().chars()).filter(|c| !c.is_whitespace()).collect()
}

/// The one part that suits. Two that read the same can still differ, as in the folder that they run in.
fn only<'p, 'a>(open: &'p [OpenPart<'a>], suits: impl Fn(&OpenPart<'a>) -> bool) -> Option<&'p OpenPart<'a>> {
    let mut suitable = open.iter().filter(|part| suits(part));
    let first = suitable.next()?;
    if suitable.next().is_none() { Some(first) } else { None }
}

/// The numbered options at the end of a dialog.
struct Options {
    top: usize,
    labels: Vec<String>,
    cursor: usize,
}

impl Options {
    fn at_end_of(rows: &[String]) -> Option<Self> {
        let unmarked = |row: &str| row.trim_start().trim_start_matches('›').trim_start().to_owned();
        let top = rows.iter().rposition(|row| unmarked(row).starts_with("1. "))?;
        let mut labels: Vec<String> = Vec::new();
        let mut cursor = None;
        // A low pane has no blank row above the foot.
        let is_option = |row: &&String| !row.is_empty() && !row.trim_start().starts_with("Press enter to");
        for row in rows[top..].iter().take_while(is_option) {
            let text = unmarked(row);
            if let Some(label) = text.strip_prefix(&format!("{}. ", labels.len() + 1)) {
                if row.trim_start().starts_with('›') {
                    cursor = Some(labels.len());
                }
                labels.push(label.into());
            } else {
                labels.last_mut()?.extend([" ", &text]);
            }
        }
        Some(Self { top, labels, cursor: cursor? })
    }

    /// The rest of the option that begins with these words, and the key that ends it in brackets.
    fn button(&self, beginning: &str) -> Option<(&str, Key)> {
        let rest = self.labels.iter().find_map(|label| label.strip_prefix(beginning))?;
        let (words, name) = rest.strip_suffix(')')?.rsplit_once('(')?;
        let key = match name.chars().collect::<Vec<_>>()[..] {
            ['e', 's', 'c'] => Key::plain(Code::Escape),
            [letter] => Key::char(letter),
            _ => return None,
        };
        Some((words.trim(), key))
    }
}

fn find_approval(rows: &[String], open: &[OpenPart<'_>]) -> Option<ShownPart> {
    let options = Options::at_end_of(rows)?;
    if !squashed(&rows[options.top..]).contains(&squashed(&[APPROVAL_FOOT])) {
        return None;
    }
    let above = &rows[..options.top];
    let titles = [RUN_TITLE, EDIT_TITLE].map(|title| squashed(&[title]));
    if titles.iter().map(|title| squashed(above).matches(title).count()).sum::<usize>() != 1 {
        return None;
    }
    let top = above.iter().rposition(|row| row.trim_start().starts_with("Would you like to"))?;
    let body = &above[top..];
    let found = if squashed(body).starts_with(&titles[0]) {
        find_command(body, open).or_else(|| find_hidden_command(body, &options, open))?
    } else if squashed(body).starts_with(&titles[1]) {
        find_patch(body, open)?
    } else {
        return None;
    };
    let (_, allow) = options.button("Yes, proceed")?;
    let (_, deny) = options.button("No, ")?;
    let always = options.button("Yes, and don't ask again for");
    Some(ShownPart {
        request: found.request,
        part: found.part,
        always: always.map(|(words, _)| words.into()),
        buttons: Buttons::Permission { allow, always: always.map(|(_, key)| key), deny },
    })
}

fn is_patch(part: &OpenPart<'_>) -> bool {
    PATCH_FILE_MARKS.iter().any(|mark| part.question.text.starts_with(mark))
}

fn find_command<'p, 'a>(body: &[String], open: &'p [OpenPart<'a>]) -> Option<&'p OpenPart<'a>> {
    let start = body.iter().position(|row| row.trim_start().starts_with("$ "))?;
    let is_command = |part: &OpenPart<'_>| part.question.kind == QuestionKind::Permission && !is_patch(part);
    let written = |part: &OpenPart<'_>| squashed(&["$", &part.question.text]);
    let last = body.iter().rposition(|row| !row.is_empty())?;
    if !body[last].trim_start().starts_with(CUT_MARK) {
        let shown = squashed(&body[start..]);
        return only(open, |part| is_command(part) && written(part) == shown);
    }
    // The part that is not shown could be any other request's.
    let shown = squashed(&body[start..last]);
    only(open, |_| true).filter(|part| is_command(part) && written(part).starts_with(&shown))
}

/// In a low pane, the only trace of the command is the rule that the dialog offers.
fn find_hidden_command<'p, 'a>(
    body: &[String],
    options: &Options,
    open: &'p [OpenPart<'a>],
) -> Option<&'p OpenPart<'a>> {
    let (rule, _) = options.button("Yes, and don't ask again for commands that start with")?;
    let start = squashed(&[rule.trim_matches('`')]);
    let is_hidden = body.iter().any(|row| row.trim_start().starts_with(CUT_MARK)) && !squashed(body).contains('$');
    only(open, |_| true).filter(|part| is_hidden && squashed(&[&part.question.text]).starts_with(&start))
}

/// The dialog names the files, but does not hold the diff, so with another request open it could be that one's.
fn find_patch<'p, 'a>(body: &[String], open: &'p [OpenPart<'a>]) -> Option<&'p OpenPart<'a>> {
    let shown = squashed(body);
    let names_its_files = |part: &OpenPart<'_>| {
        let lines = part.question.text.lines();
        let mut paths = lines.filter_map(|line| PATCH_FILE_MARKS.iter().find_map(|mark| line.strip_prefix(mark)));
        paths.any(|path| shown.contains(&squashed(&[path.trim_start_matches(['.', '/'])])))
    };
    only(open, |_| true).filter(|part| is_patch(part) && names_its_files(part))
}

fn find_choice(rows: &[String], open: &[OpenPart<'_>]) -> Option<ShownPart> {
    let options = Options::at_end_of(rows)?;
    // Once the user has begun a note, a digit would be typed into that.
    if !squashed(&rows[options.top..]).contains("tabtoaddnotes") {
        return None;
    }
    let top = rows[..options.top].iter().rposition(|row| row.trim_start().starts_with("Question "))?;
    let place = rows[top].split_whitespace().nth(1)?;
    let asked = squashed(&rows[top + 1..options.top]);
    let fits = |part: &OpenPart<'_>| {
        let own = &part.question.options;
        let mut pairs = own.iter().zip(&options.labels);
        part.question.kind == QuestionKind::Choice
            && place == format!("{}/{}", part.part + 1, part.of_parts)
            && squashed(&[&part.question.text]) == asked
            && own.len() + 1 == options.labels.len()
            && pairs.all(|(own, shown)| shown.split_whitespace().next() == own.split_whitespace().next())
    };
    let found = only(open, fits)?;
    let buttons = Buttons::Choice { cursor: options.cursor, options: found.question.options.len() };
    Some(ShownPart { request: found.request, part: found.part, always: None, buttons })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::question::{AskingId, Question};

    const OPTIONS: &str = "\n\n› 1. Yes, proceed (y)\n  2. Yes, and don't ask again for commands that\n     start with `rm` (p)\n  \
        3. No, and tell Codex what to do differently (esc)\n\n  Press enter to confirm or esc to cancel";

    /// Which of these commands the dialog with this body is taken for.
    fn found(body: &str, commands: &[&str]) -> Option<ShownPart> {
        found_under(RUN_TITLE, body, commands)
    }

    fn found_under(title: &str, body: &str, commands: &[&str]) -> Option<ShownPart> {
        let rows: Vec<String> = format!("  {title}\n\n{body}{OPTIONS}").lines().map(String::from).collect();
        let questions: Vec<Question> = commands.iter().map(|&text| Question::permission(text.into())).collect();
        let part = |(index, question)| OpenPart { request: AskingId(index), part: 0, of_parts: 1, question };
        Codex.find_request(&rows, &(0..).zip(&questions).map(part).collect::<Vec<_>>())
    }

    #[test]
    fn a_wrapped_command_is_told_from_the_others_with_its_keys() {
        let shown = found("  Reason: tidy\n\n  $ rm -rf\n  build", &["rm -rf", "rm -rf build"]).unwrap();
        assert_eq!((shown.request, shown.always.as_deref()), (AskingId(1), Some("commands that start with `rm`")));
        let deny = Key::plain(Code::Escape);
        assert_eq!(shown.buttons, Buttons::Permission { allow: Key::char('y'), always: Some(Key::char('p')), deny });
    }

    #[test]
    fn a_dialog_that_could_be_another_requests_is_nobodys() {
        let forged = format!("rm x\n{RUN_TITLE}\n$ ls");
        assert_eq!(found(&format!("  $ {forged}"), &["ls", &forged]), None);
        assert_eq!(found("  Reason: look\n  $ ls\n\n  $ rm x", &["ls"]), None);
        assert_eq!(found("  $ rm -rf /\n  tmp", &["rm -rf /tmp", "rm -rf / tmp"]), None);
        assert_eq!(found("  $ rm x", &["ls"]), None);
        assert_eq!(found("  $ rm x", &["rm x", "rm x"]), None);
    }

    #[test]
    fn a_patch_counts_only_if_it_is_the_one_request_and_its_file_is_named() {
        let found = |patches: &[&str]| found_under(EDIT_TITLE, "  Destination: /work/other/notes.txt", patches);
        assert!(found(&["Add File: other/notes.txt\n+new"]).is_some());
        assert_eq!(found(&["Add File: a/notes.txt\n+new"]), None);
        assert_eq!(found(&["Add File: notes.txt\n+new", "Of a form that is not known"]), None);
    }

    #[test]
    fn a_command_that_is_cut_short_counts_only_if_no_other_request_is_open() {
        let body = "  $ echo one\n  [… 47 lines] ^a view all";
        assert!(found(body, &["echo one\necho two"]).is_some());
        assert_eq!(found(body, &["echo one\necho two", "ls"]), None);
        let hidden = "  [… 7 lines] ^a view all";
        assert!(found(hidden, &["rm x"]).is_some());
        assert_eq!([found(hidden, &["ls"]), found(hidden, &["rm x", "ls"])], [None, None]);
    }
}
