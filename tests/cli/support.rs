//! A scratch folder to run commands in, with simulated services on loopback.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
    time::Duration,
};

pub const BINARY: &str = env!("CARGO_BIN_EXE_foreseal");

pub const NOT_FOUND: &str = "not found";

pub struct Scratch {
    folder: tempfile::TempDir,
    services: Option<Running>,
}

/// A server that is killed when this is dropped.
pub struct Running {
    pub child: Child,
    pub url: String,
    pub output: BufReader<std::process::ChildStdout>,
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn wait_for(what: &str, mut ready: impl FnMut() -> bool) {
    assert!(
        (0..1_200).any(|_| ready() || {
            std::thread::sleep(Duration::from_millis(100));
            false
        }),
        "no {what}"
    );
}

/// Answers every request with what `body` makes of its path, or with 404 if that is `NOT_FOUND`.
/// Returns its URL.
pub fn host(body: impl Fn(&str) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let body = body(&head[0].split(' ').nth(1).unwrap()[1..]);
            let status = if body == NOT_FOUND.as_bytes() { "404 Not Found" } else { "200 OK" };
            let head = format!(
                "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: text/html\r\n\r\n"
            );
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    url
}

impl Scratch {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), services: None }
    }

    /// Every command is then pointed at these services and their clock, so none reaches a public host.
    pub fn with_services() -> Self {
        let mut scratch = Self::new();
        scratch.services = Some(scratch.start("rehearse practice --services 127.0.0.1:0"));
        wait_for("services", || scratch.path("practice/clock").exists());
        scratch
    }

    /// The ledger `arena`, with a season and the open question `approval-2026-01-09`.
    pub fn with_arena(sealed: bool) -> Self {
        let scratch = Self::with_services();
        scratch.write(
            "season.toml",
            &format!("id = 's'\nsealed = {sealed}\n{}", scratch.read("practice/drand.toml")),
        );
        let extract = "{ format = 'csv', period = 'date', value = 'value' }";
        scratch.write(
            "sources.toml",
            &format!(
                "[[source]]\nid = 'approval'\nurl = '{}/source/approval-1'\nextract = {extract}",
                scratch.url()
            ),
        );
        let times =
            "period = 2026-01-09\nlock = 2026-01-07T14:00:00Z\nrelease = 2026-01-09T14:00:00Z";
        scratch.write("questions.toml", &format!("[[question]]\nid = 'approval-{{period}}'\ntext = 'How high?'\nsource = 'approval'\n{times}"));
        scratch.write(
            "arena.vkey",
            &scratch.ok("init arena --key log.key --origin example.org/arena"),
        );
        for step in [
            "season start arena season.toml",
            "capture arena --sources sources.toml",
            "season ask arena questions.toml",
        ] {
            scratch.ok(&format!("{step} --key log.key"));
        }
        scratch
    }

    pub fn url(&self) -> &str {
        &self.services.as_ref().unwrap().url
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::write(self.path("writing"), text).unwrap();
        fs::rename(self.path("writing"), self.path(path)).unwrap();
    }

    pub fn set_clock(&self, time: &str) {
        self.write("practice/clock", time);
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let (mut command, paths) =
            (Command::new(program), std::env::var_os("PATH").unwrap_or_default());
        let paths = [Path::new(BINARY).parent().unwrap().to_owned()]
            .into_iter()
            .chain(std::env::split_paths(&paths));
        command.current_dir(self.path("")).env("PATH", std::env::join_paths(paths).unwrap());
        if self.services.is_some() {
            command
                .env("FORESEAL_CONFIG", self.path("practice/foreseal.toml"))
                .env("FORESEAL_CLOCK", self.path("practice/clock"));
        }
        command
    }

    /// Arguments are split at spaces.
    pub fn run(&self, args: &str) -> Output {
        self.program(BINARY).args(args.split_whitespace()).output().unwrap()
    }

    /// Asserts the exit status, and returns stdout, or for a failure both streams.
    #[track_caller]
    pub fn exits(&self, status: i32, args: &str) -> String {
        let output = self.run(args);
        let [out, err] = [&output.stdout, &output.stderr]
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        assert_eq!(output.status.code(), Some(status), "foreseal {args}\n{out}{err}");
        if status == 0 { out } else { out + &err }
    }

    #[track_caller]
    pub fn ok(&self, args: &str) -> String {
        self.exits(0, args)
    }

    pub fn start(&self, args: &str) -> Running {
        Running::of(self.program(BINARY).args(args.split_whitespace()).stderr(Stdio::null()))
    }

    /// Makes a key for `name`, and registers it with the arena.
    pub fn register(&self, name: &str) {
        self.ok(&format!(
            "season register arena {name} --key log.key --public-key {}",
            self.ok(&format!("keygen {name}.key"))
        ));
    }

    pub fn seal(&self, name: &str, mean: u32, file: &str) {
        self.ok(&format!(r#"seal arena --key {name}.key --question approval-2026-01-09 --answer {{"mean":{mean},"sd":1}} -o {file} --no-stamp"#));
    }
}

impl Running {
    /// Starts a server, and waits for it to say where it listens.
    pub fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let mut line = String::new();
        output.read_line(&mut line).unwrap();
        Self { url: line.trim().replace("listening on ", ""), child, output }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
