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
    } else if path.contains("/gated/model/resolve/") {
        message("401 Unauthorized\r\nX-Error-Code: GatedRepo", "")
    } else if path.contains("/misspelt/") {
        message(
            "401 Unauthorized\r\nX-Error-Message: Invalid username or password.",
            "",
        )
    } else if path.contains("/expired/") {
        message(
            "401 Unauthorized\r\nX-Error-Message: Invalid credentials in Authorization header",
            "",
        )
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
    let settings = Settings {
        endpoint: format!("http://127.0.0.1:{port}"),
        token: Some("secret".into()),
        cache: cache.into(),
        offline: false,
    };
    let agent = http::agent(&settings.endpoint, |_| None).unwrap();
    (Hub { settings, agent }, requests)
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
fn a_snapshot_that_python_left_in_part_is_completed_unless_offline() {
    let cache = tempfile::tempdir().unwrap();
    let (mut hub, requests) = local_hub(cache.path());
    let added = hub
        .fetch("owner/model", COMMIT)
        .unwrap()
        .join("added_tokens.json");
    assert!(!cache.path().join("models--owner--model/refs").exists());
    fs::remove_file(&added).unwrap();
    requests.lock().unwrap().clear();
    hub.settings.offline = true;
    let refusal = hub.fetch("owner/model", COMMIT).unwrap_err().to_string();
    assert!(refusal.contains("HF_HUB_OFFLINE") && requests.lock().unwrap().is_empty());
    hub.settings.offline = false;
    hub.fetch("owner/model", COMMIT).unwrap();
    assert!(added.is_file());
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
    assert!(reason("gated/model").ends_with("accept its terms on the hub, and set HF_TOKEN"));
    assert!(reason("misspelt/model").contains("401 for misspelt/model; check the name"));
    assert!(reason("expired/model").contains("your token is not valid"));
    assert!(reason("/no/such/folder").starts_with("the checkpoint /no/such/folder is neither"));
    for _ in 0..2 {
        assert!(
            reason("cut/model").starts_with("downloading pytorch_model.bin of cut/model failed")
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
