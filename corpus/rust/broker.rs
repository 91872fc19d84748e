//! A message broker on tokio, serde_json, bytes, crossbeam, smallvec and parking_lot. It aborts
//! while its sessions wait, with messages in their queues.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use once_cell::sync::Lazy;
use parking_lot::{Mutex, RwLock};
use serde_json::{json, Value};
use smallvec::SmallVec;
use tokio::sync::{broadcast, mpsc, oneshot, watch, Notify};

pub struct Message {
    pub topic: Arc<str>,
    pub body: Value,
    pub raw: Bytes,
    pub headers: SmallVec<[(String, String); 2]>,
}

pub enum Command {
    Deliver(Arc<Message>),
    Ask(String, oneshot::Sender<Value>),
}

pub struct Broker {
    pub sessions: RwLock<HashMap<u64, mpsc::Sender<Command>>>,
    pub retained: tokio::sync::Mutex<HashMap<Arc<str>, Vec<Arc<Message>>>>,
    pub notices: broadcast::Sender<String>,
    pub settings: watch::Sender<Value>,
    pub audit: crossbeam_channel::Sender<String>,
    pub log: std::sync::Mutex<std::sync::mpsc::Sender<Value>>,
    pub resume: Notify,
}

static TOPICS: Lazy<Mutex<BTreeSet<String>>> = Lazy::new(Default::default);

lazy_static::lazy_static! {
    static ref SCHEMAS: Mutex<Vec<Value>> = Mutex::default();
}

fn message(i: u64) -> Message {
    let body = json!({"id": i, "user": {"name": format!("u{}", i), "roles": ["a", "b"]}});
    Message {
        topic: format!("topic/{}", i % 50).into(),
        raw: serde_json::to_vec(&body).unwrap().into(),
        body,
        headers: (0..i % 4)
            .map(|j| (format!("h{}", j), i.to_string()))
            .collect(),
    }
}

async fn session(broker: Arc<Broker>, id: u64, mut queue: mpsc::Receiver<Command>) {
    let name = format!("session {}", id);
    let mut seen = Vec::new();
    while let Some(command) = queue.recv().await {
        match command {
            Command::Deliver(message) => seen.push(message.body.clone()),
            Command::Ask(question, reply) => drop(reply.send(json!([question, name]))),
        }
        if seen.len() == 3 {
            let wait = broker.resume.notified();
            drop(tokio::time::timeout(Duration::from_secs(3600), wait).await);
        }
    }
}

async fn publish(broker: &Broker, i: u64) {
    let message = Arc::new(message(i));
    TOPICS.lock().insert(message.topic.to_string());
    let queue = broker.sessions.read()[&(i % 200)].clone();
    assert!(queue.send(Command::Deliver(message.clone())).await.is_ok());
    if i % 5 == 0 {
        let (reply, answer) = oneshot::channel();
        assert!(queue.send(Command::Ask(i.to_string(), reply)).await.is_ok());
        tokio::spawn(answer_length(answer));
        let mut retained = broker.retained.lock().await;
        let list = retained.entry(message.topic.clone()).or_default();
        list.push(message);
    }
    broker.notices.send(format!("notice {}", i)).unwrap();
    broker.audit.send(format!("published {}", i)).unwrap();
    broker.log.lock().unwrap().send(json!([i])).unwrap();
}

async fn answer_length(answer: oneshot::Receiver<Value>) -> usize {
    answer.await.map_or(0, |value| value.to_string().len())
}

async fn run() {
    let (notices, _notices) = broadcast::channel(256);
    let (settings, _settings) = watch::channel(json!({"limits": {"queue": 64}}));
    let (audit, _audit) = crossbeam_channel::unbounded();
    let (log, _log) = std::sync::mpsc::channel();
    let broker = Arc::new(Broker {
        sessions: Default::default(),
        retained: Default::default(),
        notices,
        settings,
        audit,
        log: log.into(),
        resume: Notify::new(),
    });
    for id in 0..200 {
        let (sender, queue) = mpsc::channel(64);
        broker.sessions.write().insert(id, sender);
        SCHEMAS.lock().push(json!({ "session": id }));
        tokio::spawn(session(broker.clone(), id, queue));
    }
    for i in 0..1600 {
        publish(&broker, i).await;
    }
    tokio::spawn(async {
        tokio::time::sleep(Duration::from_millis(500)).await;
        unsafe { libc::raise(libc::SIGABRT) };
    });
    broker.resume.notified().await;
}

fn main() {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(2).enable_time().build().unwrap();
    runtime.block_on(run());
}
