//! Pretrained models, from the Hugging Face hub.
//!
//! Downloads go to the cache that Python's `huggingface_hub` uses, so neither fetches a model twice.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use sha2::{Digest, Sha256};

const OPTIONAL_FILES: [&str; 3] = [
    "added_tokens.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
];

/// The folder of a model's config, weights and tokenizer. An error is one line, with no path of the cache.
pub fn fetch(name: &str, revision: Option<&str>) -> Result<PathBuf> {
    Hub::from_environment()?.fetch(name, revision.unwrap_or("main"))
}

/// What `fetch` gave: the hub's commit, or `sha256:` and a hash of the files that a model is read from.
pub fn version(folder: &Path) -> Result<String> {
    let name = folder
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    if is_commit(name)
        && folder
            .parent()
            .is_some_and(|parent| parent.ends_with("snapshots"))
    {
        return Ok(name.to_owned());
    }
    let mut hash = Sha256::new();
    for file in model_files(|file| folder.join(file).is_file())? {
        hash.update(file);
        File::open(folder.join(file))
            .and_then(|mut content| io::copy(&mut content, &mut hash))
            .map_err(|error| anyhow!("cannot read {file}: {}", error.kind()))?;
    }
    Ok(format!("sha256:{:x}", hash.finalize()))
}

/// Which of the available files a model needs. The weights come last, so they mark a finished download.
fn model_files(available: impl Fn(&str) -> bool) -> Result<Vec<&'static str>> {
    let needs: [&[&[&str]]; 3] = [
        &[&["config.json"]],
        &[&["tokenizer.json"], &["vocab.json", "merges.txt"]],
        &[&["model.safetensors"], &["pytorch_model.bin"]],
    ];
    let mut files: Vec<_> = OPTIONAL_FILES
        .into_iter()
        .filter(|file| available(file))
        .collect();
    for choices in needs {
        let choice = choices
            .iter()
            .find(|choice| choice.iter().all(|file| available(file)));
        files.extend(*choice.with_context(|| {
            let names: Vec<_> = choices.iter().map(|choice| choice.join(" with ")).collect();
            format!("the model has no {}", names.join(" or "))
        })?);
    }
    Ok(files)
}

fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Names and revisions become parts of addresses and of paths in the cache.
fn is_plain(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    text.split('/')
        .all(|part| !part.is_empty() && !part.starts_with('.') && part.chars().all(allowed))
}

#[derive(Deserialize)]
struct Listing {
    sha: String,
    siblings: Vec<ListedFile>,
}

#[derive(Deserialize)]
struct ListedFile {
    rfilename: String,
}

/// The `hf-hub` crate is not used: before 1.0 it fails on mirrors that leave the commit out of
/// ranged replies, and 1.0 brings hundreds of crates for these two requests.
struct Hub {
    endpoint: String,
    token: Option<String>,
    cache: PathBuf,
    agent: ureq::Agent,
}

impl Hub {
    fn from_environment() -> Result<Self> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let home = (variable("HF_HOME").map(PathBuf::from))
            .or_else(|| Some(Path::new(&variable("XDG_CACHE_HOME")?).join("huggingface")))
            .or_else(|| Some(dirs::home_dir()?.join(".cache/huggingface")))
            .context("there is no home folder to keep models in; set HF_HOME")?;
        let token = variable("HF_TOKEN").or_else(|| fs::read_to_string(home.join("token")).ok());
        Ok(Self {
            endpoint: variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()),
            token: token.map(|token| token.trim().to_owned()),
            cache: variable("HF_HUB_CACHE").map_or(home.join("hub"), PathBuf::from),
            agent: Self::agent().try_proxy_from_env(true).build(),
        })
    }

    fn agent() -> ureq::AgentBuilder {
        ureq::builder()
            .redirect_auth_headers(ureq::RedirectAuthHeaders::SameHost)
            .timeout_connect(Duration::from_secs(30))
            .timeout_read(Duration::from_secs(300))
    }

    fn fetch(&self, name: &str, revision: &str) -> Result<PathBuf> {
        ensure!(
            is_plain(name) && name.matches('/').count() <= 1,
            "the checkpoint {name} is neither a folder nor a hub name such as FacebookAI/roberta-base"
        );
        ensure!(
            is_plain(revision),
            "the revision is not a branch, a tag or a commit"
        );
        let repository = self
            .cache
            .join(format!("models--{}", name.replace('/', "--")));
        let reference = repository.join("refs").join(revision);
        let snapshot = |commit: &str| repository.join("snapshots").join(commit);

        let cached = snapshot(
            fs::read_to_string(&reference)
                .as_deref()
                .unwrap_or(revision)
                .trim(),
        );
        if model_files(|file| cached.join(file).is_file()).is_ok() {
            return Ok(cached);
        }

        let reply = self.get(
            name,
            &format!(
                "api/models/{name}/revision/{}",
                revision.replace('/', "%2F")
            ),
        )?;
        let listing = (serde_json::from_reader(reply).ok())
            .filter(|listing: &Listing| is_commit(&listing.sha))
            .with_context(|| format!("the model hub's listing of {name} is unreadable"))?;
        let folder = snapshot(&listing.sha);
        for file in model_files(|file| {
            listing
                .siblings
                .iter()
                .any(|listed| listed.rfilename == file)
        })? {
            if !folder.join(file).is_file() {
                let content = self.get(name, &format!("{name}/resolve/{}/{file}", listing.sha))?;
                save(content, &folder.join(file)).map_err(|error| {
                    anyhow!("downloading {file} of {name} failed: {}", error.kind())
                })?;
            }
        }
        save(listing.sha.as_bytes(), &reference)
            .map_err(|error| anyhow!("cannot write to the model cache: {}", error.kind()))?;
        Ok(folder)
    }

    fn get(&self, name: &str, path: &str) -> Result<impl io::Read + use<>> {
        let mut request = self
            .agent
            .get(&format!("{}/{path}", self.endpoint.trim_end_matches('/')));
        if let Some(token) = &self.token {
            request = request.set("Authorization", &format!("Bearer {token}"));
        }
        match request.call() {
            Ok(response) => Ok(response.into_reader()),
            Err(ureq::Error::Status(status, _)) => {
                Err(anyhow!("the model hub answered HTTP {status} for {name}"))
            }
            Err(error) => Err(anyhow!(
                "cannot reach the model hub for {name}: {}",
                error.kind()
            )),
        }
    }
}

/// Writes the whole file or none of it.
fn save(mut content: impl io::Read, path: &Path) -> io::Result<()> {
    let folder = path.parent().expect("files are saved inside the cache");
    fs::create_dir_all(folder)?;
    // Unlike a default temporary file, this one gets the usual permissions, which a shared cache needs.
    let mut partial = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    io::copy(&mut content, &mut partial)?;
    partial.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::sync::{Arc, Mutex};

    use super::*;

    const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
    const FILES: [&str; 5] = [
        "added_tokens.json",
        "config.json",
        "merges.txt",
        "pytorch_model.bin",
        "vocab.json",
    ];

    /// Answers as the hub does: small files by a relative redirect, weights by one to another host.
    fn reply(path: &str, port: u16) -> String {
        let file = path.rsplit('/').next().unwrap();
        let message = |head: &str, body: &str| {
            format!(
                "HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            )
        };
        if path.contains("/closed/") {
            message("403 Forbidden", "")
        } else if path.starts_with("/api/models/") {
            let files = FILES.map(|file| serde_json::json!({ "rfilename": file }));
            message(
                "200 OK",
                &serde_json::json!({ "sha": COMMIT, "siblings": files }).to_string(),
            )
        } else if path.contains("/cut/") && file.ends_with(".bin") {
            message("200 OK", "weights").replace("weights", "we")
        } else if !path.contains(&format!("/resolve/{COMMIT}/")) {
            message("200 OK", file)
        } else if file.ends_with(".bin") {
            message(
                &format!("302 Found\r\nLocation: http://localhost:{port}/storage/{file}"),
                "",
            )
        } else {
            message(
                &format!("307 Temporary Redirect\r\nLocation: /api/resolve-cache/{file}"),
                "",
            )
        }
    }

    /// A hub on loopback, and the requests that it has had.
    fn local_hub(cache: &Path) -> (Hub, Arc<Mutex<Vec<String>>>) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request = lines
                    .take_while(|line| !line.is_empty())
                    .collect::<Vec<_>>()
                    .join("\n");
                let reply = reply(request.split(' ').nth(1).unwrap(), port);
                log.lock().unwrap().push(request);
                stream.write_all(reply.as_bytes()).unwrap();
            }
        });
        let endpoint = format!("http://127.0.0.1:{port}/");
        (
            Hub {
                endpoint,
                token: Some("secret".into()),
                cache: cache.into(),
                agent: Hub::agent().build(),
            },
            requests,
        )
    }

    #[test]
    fn a_model_is_downloaded_once_and_the_token_stays_with_the_hub() {
        let cache = tempfile::tempdir().unwrap();
        let (hub, requests) = local_hub(cache.path());
        let folder = hub.fetch("owner/model", "main").unwrap();
        for file in FILES {
            assert_eq!(fs::read_to_string(folder.join(file)).unwrap(), file);
        }
        assert_eq!(version(&folder).unwrap(), COMMIT);
        for request in requests.lock().unwrap().drain(..) {
            assert_eq!(
                request.contains("secret"),
                !request.contains("/storage/"),
                "{request}"
            );
        }
        assert_eq!(hub.fetch("owner/model", "main").unwrap(), folder);
        assert_eq!(hub.fetch("owner/model", COMMIT).unwrap(), folder);
        assert!(requests.lock().unwrap().is_empty());
    }

    #[test]
    fn failures_are_short_and_leave_no_model() {
        let cache = tempfile::tempdir().unwrap();
        let (hub, _) = local_hub(cache.path());
        let reason = |name| format!("{:#}", hub.fetch(name, "main").unwrap_err());
        assert_eq!(
            reason("closed/model"),
            "the model hub answered HTTP 403 for closed/model"
        );
        assert!(reason("/no/such/folder").starts_with("the checkpoint /no/such/folder is neither"));
        for _ in 0..2 {
            assert!(
                reason("cut/model")
                    .starts_with("downloading pytorch_model.bin of cut/model failed")
            );
        }
    }

    #[test]
    fn a_folder_is_known_by_its_content() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path().to_owned();
        assert_eq!(
            version(&folder).unwrap_err().to_string(),
            "the model has no config.json"
        );
        for file in FILES {
            fs::write(folder.join(file), "").unwrap();
        }
        let before = version(&folder).unwrap();
        fs::write(folder.join("pytorch_model.bin"), "changed").unwrap();
        assert_ne!(version(&folder).unwrap(), before);
    }
}
