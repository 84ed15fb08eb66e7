//! The commands that a review's keys stand for.

use std::path::Path;

use crate::changes::Comment;
use crate::protocol::command::{
    AddCommentArgs, Command, CommentsCommand, LandArgs, LaunchArgs, NewWindowArgs, On, Order,
};
use crate::protocol::{Key, PaneId};

/// Its arguments are a line, and a file as `printf` reads it. Only the user's own variable is taken as shell syntax.
const EDITOR: &str = r#"editor=${VISUAL:-${EDITOR:-vi}}
file=$(printf %b "$2.")
file=${file%.}
case ${editor##*/} in
code* | cursor*) set -- --goto "$file:$1" ;;
subl* | zed*) set -- "$file:$1" ;;
*) set -- "+$1" "$file" ;;
esac
eval "exec $editor \"\$@\"""#;

pub const WAYS_TO_LAND: [(&str, &str); 5] =
    [("m", "merge"), ("s", "squash"), ("M", "merge, and remove"), ("S", "squash, and remove"), ("p", "push")];

pub fn land(pane: PaneId, key: Key) -> Option<Order> {
    let letter = key.text().filter(|letter| "msMSp".contains(*letter))?;
    let land = LandArgs {
        on: On::id(pane),
        squash: matches!(letter, 's' | 'S'),
        remove: letter.is_uppercase(),
        push: letter == 'p',
        ..LandArgs::default()
    };
    Some(Command::Land(land).into())
}

pub fn add_comment(pane: PaneId, comment: Comment, replace: Option<u32>) -> Order {
    let Comment { file, lines, is_on_removed, quote, text } = comment;
    let add =
        AddCommentArgs { on: On::id(pane), lines, removed: is_on_removed, quote: Some(quote), replace, file, text };
    Command::Comments(CommentsCommand::Add(add)).into()
}

/// A command's words are UTF-8, and a file's name need not be.
pub fn edit(pane: PaneId, root: &Path, file: &Path, line: u32) -> Order {
    let file = root.join(file);
    let escaped: String = file.as_os_str().as_encoded_bytes().iter().map(|byte| format!("\\0{byte:03o}")).collect();
    let words = ["/bin/sh", "-c", EDITOR, "editor", &line.to_string(), &escaped].map(String::from).into();
    let launch = LaunchArgs { cwd: Some(root.into()), words, ..LaunchArgs::default() };
    Command::NewWindow(NewWindowArgs::named("edit", On::id(pane), launch)).into()
}
