//! Git repositories in a lab's folder, and a server on loopback that stands in for their host.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;
use std::thread;

use crate::lab::Lab;

pub struct Host {
    pub lab: Lab,
    pub url: String,
}

impl Host {
    /// `/status/N/..` answers with that status, and any other path with the lab's file. Git finds
    /// `/lab/NAME` in the folder `repositories`. A hook or a prompt leaves the file `sprung`.
    pub fn new() -> Self {
        let (lab, listener) = (Lab::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let url = format!("http://{}", listener.local_addr().unwrap());
        let root = lab.path("");
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = request[0].split(' ').nth(1).unwrap();
                let (status, body) = match path.strip_prefix("/status/") {
                    Some(rest) => (&rest[..3], Vec::new()),
                    None => {
                        fs::read(root.join(&path[1..])).map_or(("404", vec![]), |it| ("200", it))
                    }
                };
                // As an object store does with a file that was uploaded so.
                let encoding = if path.ends_with(".gz") {
                    "gzip"
                } else {
                    "identity"
                };
                let head = format!(
                    "HTTP/1.1 {status} X\r\nContent-Encoding: {encoding}\r\nWWW-Authenticate: Basic\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                    body.len()
                );
                drop((&stream).write_all(&[head.as_bytes(), &body].concat()));
            }
        });
        let host = Self { lab, url };
        let trap = host.lab.path("hooks/reference-transaction");
        let sprung = host.lab.path("sprung");
        host.lab.write(
            "hooks/reference-transaction",
            &format!("#!/bin/sh\n: > '{}'\n", sprung.display()),
        );
        fs::set_permissions(&trap, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        host.serve_repositories(true);
        host
    }

    /// Otherwise the server answers "not found" to all of them, as a portal would.
    pub fn serve_repositories(&self, serve: bool) {
        let [hooks, trap, repositories] = ["hooks", "hooks/reference-transaction", "repositories"]
            .map(|path| self.lab.path(path).display().to_string());
        let mut config = format!(
            "[core]\nhooksPath = {hooks}\naskPass = {trap}\n[credential]\nhelper = {trap}\n"
        );
        if serve {
            config += &format!("[url \"{repositories}/\"]\ninsteadOf = {}/lab/\n", self.url);
        }
        self.lab.write("gitconfig", &config);
    }

    pub fn git(&self, repository: &str, arguments: &str) -> String {
        let folder = self.lab.path("repositories").join(repository);
        fs::create_dir_all(&folder).unwrap();
        let output = Command::new("git")
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.org"])
            .args(arguments.split(' '))
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .current_dir(folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().into()
    }

    /// Commits `code.py`, with `count` statements, and whatever else is in the folder.
    pub fn commit(&self, repository: &str, count: usize) -> String {
        let statements = (0..count).map(|index| {
            let label = ["KeyError", "IndexError"][index % 2];
            format!("try:\n    {repository}{index}()\nexcept {label}:\n    pass\n")
        });
        let file = format!("repositories/{repository}/code.py");
        self.lab.write(&file, &String::from_iter(statements));
        for command in ["init", "add --ignore-removal .", "commit -m code"] {
            self.git(repository, command);
        }
        self.git(repository, "rev-parse HEAD")
    }

    /// Standard output and standard error of a command, with git at hand and no proxy.
    pub fn run(&self, arguments: &str, status: i32) -> (String, String) {
        let mut command = self.lab.command(arguments);
        for proxy in ["http_proxy", "https_proxy", "all_proxy"] {
            command.env_remove(proxy).env_remove(proxy.to_uppercase());
        }
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.env("GIT_CONFIG_GLOBAL", self.lab.path("gitconfig"));
        // Neither may reach the repository that is fetched into.
        command
            .env("GIT_DEFAULT_HASH", "sha256")
            .env("GIT_COMMON_DIR", self.lab.path("sprung"));
        command.env_remove("GIT_SSH_COMMAND");
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(status), "{arguments}: {stderr}");
        assert!(!self.lab.path("sprung").exists());
        (stdout, stderr)
    }

    /// Writes `own.toml`, whose data set `own` is the corpus group `own`.
    pub fn spec(&self, corpus: &str) {
        let rest = "datasets.own.groups = ['own']\nlabels.min_samples = 1\nfolds.count = 3\nmodels.tfidf.kind = 'tfidf'";
        self.lab
            .write("own.toml", &format!("format = 1\n{rest}\n{corpus}"));
    }

    /// The one file of a step of `own.toml`.
    pub fn step(&self, step: &str, file: &str) -> serde_json::Value {
        let folder = self.run(&format!("run own.toml --step {step}"), 0).0;
        serde_json::from_str(&self.lab.read(&format!("{}/{file}", folder.trim()))).unwrap()
    }

    pub fn dataset(&self) -> serde_json::Value {
        self.step("dataset/own", "dataset.json")
    }
}
