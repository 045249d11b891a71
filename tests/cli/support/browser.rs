//! Headless Chromium, driven over its DevTools pipe.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use super::eventually;

const OPTIONS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --remote-debugging-pipe";

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    calls: u32,
    tab: Option<Json>,
    _profile: TempDir,
}

impl Browser {
    pub fn new() -> Self {
        let (program, profile) = (which::which("chromium"), TempDir::new().unwrap());
        let mut command = Command::new("sh");
        // It reads the descriptor 3, and writes to 4.
        command.args(["-c", r#"exec "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"]);
        command.arg(program.expect("this test needs `chromium` on PATH")).args(OPTIONS.split(' '));
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        command.args(is_root.then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self { process, answers, calls: 0, tab: None, _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let tab = json!({"targetId": target["targetId"], "flatten": true});
        browser.tab = Some(browser.call("Target.attachToTarget", tab)["sessionId"].take());
        browser.resize(1280);
        browser
    }

    fn call(&mut self, method: &str, parameters: Json) -> Json {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(tab) = &self.tab {
            call["sessionId"] = tab.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{call}\0").unwrap();
        loop {
            let mut message = Vec::new();
            self.answers.read_until(0, &mut message).unwrap();
            message.pop().expect("Chromium has exited");
            let mut message: Json = serde_json::from_slice(&message).unwrap();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    pub fn resize(&mut self, width: u32) {
        let size = json!({"width": width, "height": 1400, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    pub fn prefer_dark(&mut self) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": "dark"}]});
        self.call("Emulation.setEmulatedMedia", features);
    }

    pub fn open(&mut self, page: &Path) {
        self.call("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        eventually("the page", || self.value("document.readyState") == "complete");
    }

    #[track_caller]
    pub fn value(&mut self, expression: &str) -> Json {
        let expression = json!({"expression": expression, "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", expression);
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        answer["result"]["value"].take()
    }

    /// The text of each matching element that is displayed.
    #[track_caller]
    pub fn shown(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let texts = format!("{all}.filter(it => it.checkVisibility()).map(it => it.textContent)");
        serde_json::from_value(self.value(&texts)).unwrap()
    }

    /// With the mouse, so an element that is hidden or covered is not hit.
    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        let point = self.value(&format!(
            "{{const it = document.querySelector({}); it.scrollIntoView({{block: 'center'}});
              const box = it.getBoundingClientRect(); [box.x + box.width / 2, box.y + box.height / 2]}}",
            json!(selector)
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": point[0], "y": point[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Into the folder `CLOUNI_TEST_SCREENSHOTS`, if that is set.
    pub fn screenshot(&mut self, name: &str) {
        let Some(folder) = std::env::var_os("CLOUNI_TEST_SCREENSHOTS") else { return };
        let picture = self.call("Page.captureScreenshot", json!({}));
        let picture = BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
        std::fs::write(Path::new(&folder).join(name).with_extension("png"), picture).unwrap();
    }
}

impl Drop for Browser {
    /// It exits when its pipe closes, which `wait` does first.
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}
