use std::os::unix::ffi::OsStrExt;

use super::*;

const PATCH: &str = r#"diff --git a/a b/c b/a b/c
index 1111111..2222222 100644
--- a/a b/c	
+++ b/a b/c	
@@ -9,3 +9,3 @@ fn main() {
 same
--- a comment of SQL
+++ diff --git a/x b/x
 last
\ No newline at end of file
diff --git "a/old\n\"name\"" "b/caf\351"
similarity index 100%
rename from "old\n\"name\""
rename to "caf\351"
diff --git a/link b/link
deleted file mode 100644
index 1111111..0000000
--- a/link
+++ /dev/null
@@ -1 +0,0 @@
-text
diff --git a/link b/link
new file mode 120000
index 0000000..2222222
--- /dev/null
+++ b/link
@@ -0,0 +1 @@
+target
diff --git a/logo.png b/logo.png
new file mode 100644
index 0000000..2222222
Binary files /dev/null and b/logo.png differ
"#;

#[test]
fn a_patch_is_read_as_files_whatever_their_names_and_lines_look_like() {
    let patch = Patch::parse(PATCH.into());
    let files: Vec<_> = patch
        .files
        .iter()
        .map(|file| (file.path.as_os_str().as_bytes(), file.status, file.counts.to_string()))
        .collect();
    let wanted: [(&[u8], _, _); 4] = [
        (b"a b/c", Status::Modified, "+1 -1".to_owned()),
        (b"caf\xe9", Status::Renamed, "+0 -0".into()),
        (b"link", Status::Modified, "+1 -1".into()),
        (b"logo.png", Status::Added, "+0 -0".into()),
    ];
    assert_eq!(files, wanted);
    assert_eq!(patch.files[1].old_path, Some("old\n\"name\"".into()));
    assert_eq!(patch.files[3].content, Content::Binary);
    let lines = &patch.files[0].lines;
    assert_eq!(lines[1..5].iter().map(|line| line.number).collect::<Vec<_>>(), [9, 10, 10, 11]);
    assert_eq!(patch.text_of(&lines[3]), b"++ diff --git a/x b/x");
}

#[test]
fn a_damaged_patch_is_read_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut bytes = PATCH.as_bytes().to_vec();
        let start = random.usize(..bytes.len());
        bytes.drain(start..bytes.len().min(start + random.usize(..40)));
        let place = random.usize(..bytes.len());
        bytes[place] = random.choice(*b"\n\\\"@ \xff").unwrap();
        let patch = Patch::parse(bytes);
        for line in patch.files.iter().flat_map(|file| &file.lines) {
            assert!(!patch.text_of(line).contains(&b'\n'));
        }
    }
}

fn marked(old: &[&str], new: &[&str]) -> Vec<String> {
    let owned = |lines: &[&str]| lines.iter().map(|&line| line.to_owned()).collect::<Vec<_>>();
    let (_, marks) = words::changed(&owned(old), &owned(new));
    marks.iter().zip(new).flat_map(|(marks, line)| marks.iter().map(|range| line[range.clone()].into())).collect()
}

#[test]
fn only_the_words_that_differ_are_marked_and_none_in_a_line_that_is_all_new() {
    assert_eq!(marked(&["let total = naïve(items);"], &["let total = größe(items);"]), ["größe"]);
    assert_eq!(marked(&["retry(request, 3);"], &["log!(\"again\");", "retry(request, 5);"]), ["5"]);
    assert!(marked(&["one thing"], &["something else entirely"]).is_empty());
}

#[test]
fn a_prompt_gives_each_comments_file_lines_and_code() {
    let comment = Comment {
        file: "src/a.rs".into(),
        lines: "12-13".parse().ok(),
        is_on_removed: false,
        quote: "-old\n+new".into(),
        text: "Why?".into(),
    };
    let on_file = Comment { lines: None, quote: String::new(), text: "Split it.".into(), ..comment.clone() };
    assert!(
        as_prompt(&[comment, on_file]).ends_with("\n\nsrc/a.rs:12-13\n> -old\n> +new\nWhy?\n\nsrc/a.rs\nSplit it.")
    );
}
