use super::*;
use crate::agents::cli;
use crate::protocol::Provider;

const ID: &str = "e1f5355c-b06e-463c-8acd-75d719fec6df";

fn read(provider: Provider, line: &str) -> Arguments {
    cli(provider).read_arguments(&shlex::split(line).unwrap())
}

#[test]
fn flags_are_told_from_the_prompt_and_from_the_resume() {
    let claude = read(
        Provider::CLAUDE,
        &format!("--model x 'fix it' --add-dir a b --verbose --resume {ID} --newer value -w tree"),
    );
    assert_eq!(claude.flags.join(" "), "--model x --add-dir a b --verbose --newer=value");
    assert_eq!(
        (claude.prompt.as_deref(), claude.resume, claude.first_flags.join(" ")),
        (Some("fix it"), Resume::Id(ID.parse().unwrap()), "-w tree".into())
    );

    let codex = read(Provider::CODEX, &format!("-mgpt fork {ID} --search -C sub 'go on' -c a=b --no-daemon"));
    assert_eq!(codex.flags.join(" "), "-mgpt --search -c a=b");
    assert_eq!((codex.prompt.as_deref(), codex.fork, codex.cwd), (Some("go on"), true, Some("sub".into())));
    assert_eq!(
        [read(Provider::CLAUDE, "-c").resume, read(Provider::CODEX, "resume --last").resume],
        [Resume::Latest, Resume::Latest]
    );
}

#[test]
fn a_run_with_no_interface_still_names_the_conversation_whose_keep_applies() {
    for (provider, line) in [(Provider::CODEX, "exec --skip-git-repo-check resume"), (Provider::CLAUDE, "-p --resume")]
    {
        assert_eq!(read(provider, &format!("{line} {ID} hello")).resume, Resume::Id(ID.parse().unwrap()));
    }
}

#[test]
fn subcommands_and_runs_with_no_interface_pass_through() {
    let lines = [
        (Provider::CLAUDE, "mcp list", true),
        (Provider::CLAUDE, "-p hello", true),
        (Provider::CLAUDE, "--model mcp", false),
        (Provider::CLAUDE, "daemon status", true),
        (Provider::CLAUDE, "--dangerously-skip-permissions daemon status", true),
        (Provider::CLAUDE, "--model x sync", false),
        (Provider::CLAUDE, "-- mcp list", true),
        (Provider::CLAUDE, "-cp hello", true),
        (Provider::CLAUDE, "-dp", false),
        (Provider::CLAUDE, "--append-system-prompt -p", false),
        (Provider::CLAUDE, "--newer mcp list", true),
        (Provider::CODEX, "execpolicy check", true),
        (Provider::CODEX, "--newer exec hello", true),
        (Provider::CODEX, "-- exec", false),
        (Provider::CODEX, "resume review", false),
        (Provider::CODEX, "exec hello", true),
        (Provider::CODEX, "-p profile", false),
        (Provider::CODEX, "--version", true),
    ];
    for (provider, line, passes) in lines {
        assert_eq!(read(provider, line).passes_through, passes, "{provider} {line}");
    }
}

/// Each case is a command line, the words of its first start, and those of later ones.
#[track_caller]
fn check(provider: Provider, cases: &[[&str; 3]]) {
    for [line, first, later] in cases {
        let read = read(provider, &line.replace("ID", ID));
        assert_eq!(read.words, shlex::split(&first.replace("ID", ID)).unwrap(), "the first start of {line}");
        assert_eq!(read.flags, shlex::split(later).unwrap(), "a later start of {line}");
    }
}

#[test]
fn a_first_start_has_the_words_as_typed_and_a_later_one_only_the_flags() {
    check(
        Provider::CLAUDE,
        &[
            ["one --verbose two three", "one --verbose two three", "--verbose"],
            ["--model=x -- --verbose", "--model=x -- --verbose", "--model=x"],
            ["--add-dir=a go", "--add-dir=a go", "--add-dir=a"],
            ["--channels a b --init go", "--channels a b --init go", "--channels a b"],
            ["--plan-mode-instructions 'be brief'"; 3],
            ["-wtree --prefill 'a draft'", "-wtree --prefill 'a draft'", ""],
            ["-cd api go", "-d api go", "-d api"],
            ["-rID --resume-session-at m go", "--resume-session-at m go", ""],
            ["-r name --fork-session go", "-r name --fork-session go", ""],
            ["--session-id ID go", "go", ""],
            ["-c --fork-session --session-id ID", "--session-id ID", ""],
        ],
    );
    check(
        Provider::CODEX,
        &[
            ["'!ls' -m=x -i a b", "'!ls' -m=x -i a b", "-m=x"],
            ["-- resume", "-- resume", ""],
            ["--search resume --last -Csub go", "--search go", "--search"],
            ["resume -- ID -go", "-- -go", ""],
            ["--search fork name --all go", "fork --search name --all go", "--search"],
        ],
    );
}

#[test]
fn a_prompt_does_not_become_a_value_when_the_flag_before_it_is_taken_over() {
    check(
        Provider::CLAUDE,
        &[
            [
                "--verbose --tools a --add-dir b -c go on",
                "--verbose go on --tools a --add-dir b",
                "--verbose --tools a --add-dir b",
            ],
            ["--debug --resume ID go", "go --debug", "--debug"],
            ["--model x -c go", "--model x go", "--model x"],
        ],
    );
    check(Provider::CODEX, &[["-i a.png -C sub go", "go -i a.png", ""]]);
}

#[test]
fn whatever_an_unknown_flag_takes_a_later_start_has_no_prompt() {
    check(
        Provider::CLAUDE,
        &[
            ["--newer word", "--newer word", "--newer=word"],
            ["-x word", "-x word", "-xword"],
            ["--newer 'fix it' --model x", "--newer 'fix it' --model x", "--model x --newer"],
            ["--newer 'be brief' 'fix it'", "--newer 'be brief' 'fix it'", "'--newer=be brief'"],
            ["--newer='be brief'"; 3],
        ],
    );
    check(
        Provider::CODEX,
        &[["--newer resume ID 'fix it'", "'fix it' --newer", "--newer"], ["-x word", "-x word", "-x=word"]],
    );
}

#[test]
fn a_flag_after_codexs_verb_replaces_one_before_it() {
    check(
        Provider::CODEX,
        &[
            ["--yolo resume ID -s read-only", "-s read-only", "-s read-only"],
            ["-m a -c x=1 resume ID --model b -c y=2", "-c x=1 --model b -c y=2", "-c x=1 --model b -c y=2"],
            ["-a never resume ID -s read-only", "-a never -s read-only", "-a never -s read-only"],
        ],
    );
}

#[test]
fn a_subcommand_is_told_from_a_prompt_by_the_usage_that_its_help_gives() {
    for help in ["Usage: claude newer [options]", "About it\n\nUSAGE\n  claude long-name [options]"] {
        assert!(PossibleSubcommand::is_described_by(help), "{help}");
    }
    for help in ["Usage: codex [OPTIONS] [PROMPT]\n  codex newer", "Usage: claude", "", "no such flag"] {
        assert!(!PossibleSubcommand::is_described_by(help), "{help}");
    }
}
