//! The GitHub Actions workflows: their shell steps, run as written against a local git remote.

use std::{fs, io::BufRead, os::unix::fs::PermissionsExt, process::Output};

use yaml_rust2::YamlLoader;

use crate::support::{Running, Scratch, repository};

const QUESTION: &str = "approval-2026-01-09";

/// A hosted repository whose `main` takes no push from a workflow, with a witness of its ledger.
struct Hosted {
    scratch: Scratch,
    witness_key: String,
    _witness: Running,
}

impl Hosted {
    /// Follows the guide. `publish` is a line for the settings, or nothing.
    fn new(publish: &str) -> Self {
        let scratch = Scratch::with_arena(true);
        let log_key = scratch.read("arena.vkey");
        let mut witness = scratch.start(&format!(
            "witness seen --key w.key --name w --listen 127.0.0.1:0 --log-key {log_key}"
        ));
        let mut witness_key = String::new();
        witness.output.read_line(&mut witness_key).unwrap();
        let witness_key = witness_key.trim().to_owned();
        let services = scratch.read("practice/foreseal.toml");
        let settings = guide_block("toml", 1);
        let witness_table = format!("[[witness]]\nurl = '{}'\nkey = '{witness_key}'", witness.url);
        scratch
            .write("foreseal.toml", &format!("{settings}\n{publish}\n{services}\n{witness_table}"));
        let this = Self { scratch, witness_key, _witness: witness };

        let examples = repository("examples/github");
        this.shell(
            "",
            &format!(
                "git init -q --bare -b main remote.git && git clone -q remote.git own && cd own
                cp -r '{}' .github && cp ../{{foreseal,sources,questions,season}}.toml .
                git add . && git commit -qm Start && git push -q origin main
                {}",
                examples.display(),
                guide_block("sh", 1),
            ),
        );
        let hook = this.scratch.path("remote.git/hooks/update");
        let refusals = "[ -z \"$GITHUB_ENV\" ] || [ \"$1\" = refs/heads/ledger ] || exit 1
            [ -f refuse ] || exit 0
            left=$(cat refuse); echo $((left - 1)) >refuse; [ \"$left\" != 0 ]";
        fs::write(&hook, format!("#!/bin/sh\n{refusals}\n")).unwrap();
        fs::set_permissions(hook, fs::Permissions::from_mode(0o755)).unwrap();
        this.shell(
            "own",
            &format!("foreseal keygen ../ada.key >ada.pub\n{}", guide_block("sh", 2)),
        );
        if !publish.is_empty() {
            this.shell("own", "foreseal publish state/ledger --config foreseal.toml");
        }
        this
    }

    fn bash(&self, folder: &str, script: &str) -> std::process::Command {
        let mut bash = self.scratch.program("bash");
        bash.args(["-eo", "pipefail", "-c", script]).current_dir(self.scratch.path(folder));
        bash.env_remove("GITHUB_ENV").env("GIT_CONFIG_GLOBAL", "/dev/null");
        for role in ["AUTHOR", "COMMITTER"] {
            bash.env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        // Without an endpoint, the S3 client would look for the real one.
        let endpoint = std::env::var("FORESEAL_S3").unwrap_or("http://127.0.0.1:1".into());
        bash.envs([("AWS_ENDPOINT", &*endpoint), ("AWS_ALLOW_HTTP", "true")]);
        bash.envs([("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test")]);
        bash
    }

    #[track_caller]
    fn shell(&self, folder: &str, script: &str) -> String {
        let output = self.bash(folder, script).output().unwrap();
        assert!(output.status.success(), "{script}\n{}", both(&output));
        both(&output)
    }

    /// Seals a forecast into `inbox/ada.json`, on the branch `entry`, in a commit that is dated early.
    fn propose(&self, mean: u32) {
        self.shell(
            "own",
            &format!(
                r#"git -C state pull -q && git checkout -q -B entry main
                foreseal seal state/ledger --key ../ada.key --question {QUESTION} --no-stamp \
                  --answer '{{"mean":{mean},"sd":1}}' -o inbox/ada.json
                git add inbox && GIT_COMMITTER_DATE=2026-01-05T10:00:00Z git commit -qm Entry
                git checkout -q main"#
            ),
        );
    }

    fn merge(&self, time: &str) {
        let merge = format!("GIT_COMMITTER_DATE={time} git merge -q --no-ff -m Merge entry");
        self.shell("own", &format!("{merge} && git push -q origin main"));
    }

    /// Runs a workflow's one job on a fresh machine. Returns its output, as an error if it failed.
    fn run(&self, workflow: &str, checkout: &str) -> Result<String, String> {
        let file = repository(&format!("examples/github/workflows/{workflow}.yml"));
        let document = &YamlLoader::load_from_str(&fs::read_to_string(file).unwrap()).unwrap()[0];
        let runner = self.scratch.path("runner");
        let _ = fs::remove_dir_all(&runner);
        fs::create_dir_all(runner.join("temp")).unwrap();
        fs::write(runner.join("env"), "").unwrap();
        let mut log = String::new();
        let mut has_failed = false;
        for step in document["jobs"][workflow]["steps"].as_vec().unwrap() {
            if step["uses"].as_str() == Some("actions/checkout@v4") {
                let depth = step["with"]["fetch-depth"].as_i64().filter(|depth| *depth > 0);
                let depth = depth.map_or(String::new(), |depth| format!("--depth {depth}"));
                let clone = format!(
                    "git clone -q {depth} -b {checkout} \"file://$PWD/remote.git\" runner/work"
                );
                self.shell("", &clone);
            }
            let runs_anyway = step["if"].as_str().is_some_and(|test| test.contains("!cancelled()"));
            let Some(script) = step["run"].as_str().filter(|_| runs_anyway || !has_failed) else {
                continue;
            };
            let mut bash = self.bash("runner/work", script);
            bash.env("GITHUB_ENV", runner.join("env")).env("RUNNER_TEMP", runner.join("temp"));
            let exported = fs::read_to_string(runner.join("env")).unwrap();
            bash.envs(exported.lines().filter_map(|line| line.split_once('=')));
            for (name, value) in step["env"].as_hash().into_iter().flatten() {
                let value = match value.as_str().unwrap() {
                    "${{ secrets.FORESEAL_LOG_KEY }}" => self.scratch.read("log.key"),
                    value if value.contains("secrets.AWS_") => "test".into(),
                    value => value.split('\'').nth(1).unwrap_or_default().into(),
                };
                bash.env(name.as_str().unwrap(), value);
            }
            let output = bash.output().unwrap();
            has_failed |= !output.status.success();
            log += &both(&output);
        }
        if has_failed { Err(log) } else { Ok(log) }
    }

    fn tick(&self, time: &str) -> Result<String, String> {
        self.scratch.set_clock(&format!("2026-01-{time}Z"));
        self.run("tick", "main")
    }

    /// Has the remote take this many pushes, and then refuse one.
    fn refuse_push_after(&self, pushes: u32) {
        self.scratch.write("remote.git/refuse", &pushes.to_string());
    }

    /// The first version of the file is merged in time and the second late, and no run comes until
    /// hours after the lock. Then one push of records is refused, and one of cosignatures.
    fn play_a_season(&self) {
        self.tick("05T09:30").unwrap();
        self.propose(44);
        self.merge("2026-01-07T13:59:00Z");
        self.propose(99);
        self.merge("2026-01-07T14:01:00Z");
        for (time, pushes) in [("07T19:00", 0), ("07T19:15", 1)] {
            self.refuse_push_after(pushes);
            assert!(self.tick(time).unwrap_err().contains("hook declined"));
        }
        // Steps by hand leave nothing behind that would be in the way of the next pull.
        self.tick("07T19:20").unwrap();
        let by_hand = guide_block("sh", 2).replace("ada", "bob");
        self.shell("own", &format!("foreseal keygen ../bob.key >bob.pub\n{by_hand}"));
        for time in ["07T19:30", "08T01:00", "08T17:00", "09T16:00", "09T23:00"] {
            self.tick(time).unwrap();
        }
        let policy = self.scratch.read("practice/policy.toml");
        self.scratch.write("policy.toml", &policy[policy.find("[bitcoin]").unwrap()..]);
        let told = self.shell(
            "own/state",
            &format!(
                "git pull -q && cat inbox/receipts/*
                foreseal verify ledger --policy ../../policy.toml --witness {} --require proven --all \
                  --receipt \"$(grep -lF '\"refused\": []' inbox/receipts/*)\"
                foreseal explain ledger --question {QUESTION} --entrant ada",
                self.witness_key
            ),
        );
        for expected in ["receipt-honoured", "it came after the lock", "44"] {
            assert!(told.contains(expected), "{told}");
        }
    }
}

fn guide_block(kind: &str, nth: usize) -> String {
    let guide = fs::read_to_string(repository("docs/github-actions.md")).unwrap();
    guide.split(&format!("```{kind}\n")).nth(nth).unwrap().split("```").next().unwrap().into()
}

fn both(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

#[test]
#[ignore = "needs bash and git"]
fn a_season_survives_late_runs_a_protected_branch_and_refused_pushes() {
    Hosted::new("").play_a_season();
}

#[test]
#[ignore = "needs bash, git, and an S3 server in FORESEAL_S3"]
fn it_does_with_a_bucket_too() {
    let s3 = std::env::var("FORESEAL_S3").expect("set FORESEAL_S3");
    let prefix = format!("foreseal/workflow-{}", std::process::id());
    let hosted = Hosted::new(&format!("publish = 's3://{prefix}'"));
    hosted.play_a_season();
    assert!(hosted.scratch.ok(&format!("log {s3}/{prefix} --type scores")).contains(QUESTION));
}

#[test]
#[ignore = "needs bash and git"]
fn a_pull_request_is_screened_with_no_secret_and_no_variable() {
    let hosted = Hosted::new("");
    hosted.tick("05T09:30").unwrap();
    hosted.propose(44);
    hosted.shell("own", "git checkout -q -b trial && git merge -q --no-ff -m Trial entry && git push -q origin trial");
    assert!(hosted.run("screen", "trial").unwrap().contains("ada.json: would be accepted"));
    hosted.scratch.set_clock("2026-01-08");
    assert!(hosted.run("screen", "trial").unwrap_err().contains("after the lock"));
    for file in ["workflows/screen.yml", "actions/install/action.yml"] {
        let text = fs::read_to_string(repository("examples/github").join(file)).unwrap();
        assert!(!text.contains("secrets.") && !text.contains("vars."), "{file}");
    }
}

#[test]
#[ignore = "needs bash"]
fn the_install_takes_only_a_pinned_commit() {
    let action =
        fs::read_to_string(repository("examples/github/actions/install/action.yml")).unwrap();
    let action = &YamlLoader::load_from_str(&action).unwrap()[0];
    let script = format!(
        "cargo() {{ echo \"$@\"; }}\n{}",
        action["runs"]["steps"][1]["run"].as_str().unwrap()
    );
    let install = |commit: &str| {
        let mut bash = std::process::Command::new("bash");
        bash.args(["-ec", &script])
            .envs([("REPOSITORY", "URL"), ("COMMIT", commit)])
            .output()
            .unwrap()
    };
    let commit = "a".repeat(40);
    assert!(both(&install(&commit)).contains(&format!("--locked --git URL --rev {commit}")));
    assert!(!install("main").status.success());
}
