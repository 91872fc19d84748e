//! Builds one of each kind of Rust value, prints what it knows of their blocks, and aborts.
//! Each line has a group, an address inside a block, the block's type and its owner.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::future::Future;
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, RwLock};
use std::task::{Context, Poll, Wake};

fn note<T: ?Sized>(group: &str, value: &T, name: &str, owner: &str) {
    let address = (value as *const T).cast::<u8>();
    println!("{} {:p} {} | {}", group, address, name, owner);
}

fn text(group: &str, owner: &str) -> String {
    let made = format!("text of {}", owner);
    note(group, made.as_str(), "String buffer", owner);
    made
}

/// Makes the compiler keep a value whole and in memory.
#[inline(never)]
fn keep<T>(value: &T) {
    let address = value as *const T;
    unsafe { std::ptr::read_volatile(&address) };
}

pub struct User {
    pub id: u32,
    pub name: String,
}

fn user(group: &str, holder: &str) -> User {
    let name = text(
        group,
        &format!("{} → User.name", holder.trim_end_matches("[]")),
    );
    User { id: 7, name }
}

pub enum Event {
    Idle,
    Text(String),
    Login { user: Box<User>, tries: u8 },
    Pair(u64, Vec<u32>),
}

pub trait Handler {
    fn weight(&self) -> usize;
}

impl Handler for User {
    fn weight(&self) -> usize {
        self.name.len()
    }
}

#[repr(align(64))]
pub struct Padded(pub String);

impl Handler for Padded {
    fn weight(&self) -> usize {
        self.0.capacity()
    }
}

pub mod left {
    pub struct Twin(pub u64);
}

pub mod right {
    pub struct Twin(pub [u64; 9]);
}

#[derive(Default)]
pub struct Hub {
    pub users: Vec<User>,
    pub ring: VecDeque<String>,
    pub list: LinkedList<User>,
    pub heap: BinaryHeap<String>,
    pub tenants: HashMap<String, User>,
    pub flags: HashMap<u8, u8>,
    pub mixed: HashMap<u8, String>,
    pub tags: HashSet<String>,
    pub sorted: BTreeMap<u16, String>,
    pub words: BTreeSet<String>,
    pub events: Vec<Event>,
    pub nested: Option<Result<String, Box<User>>>,
    pub pairs: Vec<(u8, String)>,
    pub slice: Box<[User]>,
    pub label: Box<str>,
    pub path: PathBuf,
    pub kept: &'static [User],
    pub twins: Option<(Box<left::Twin>, Box<right::Twin>)>,
    pub shared: Option<Rc<RefCell<User>>>,
    pub seen: Weak<RefCell<User>>,
    pub gone: Weak<User>,
    pub interned: Option<Arc<str>>,
    pub folder: Option<Arc<Path>>,
    pub group: Option<Rc<[User]>>,
    pub handlers: Vec<Box<dyn Handler + Send>>,
    pub locked: Option<Arc<Mutex<dyn Handler>>>,
    pub aligned: Option<Rc<dyn Handler>>,
    pub callback: Option<Box<dyn Fn(u8) -> usize>>,
    pub guarded: RwLock<Vec<User>>,
    pub maybe: Option<MaybeUninit<User>>,
    pub tasks: Vec<Pin<Box<dyn Future<Output = ()>>>>,
    pub errors: Vec<std::io::Error>,
    pub moved: Vec<User>,
    pub emptied: Box<Option<User>>,
}

fn add_sequences(hub: &mut Hub) {
    let group = "sequences";
    hub.users.extend((0..5).map(|_| user(group, "hub.users[]")));
    note(group, &hub.users[0], "Vec<User> buffer", "hub.users");
    hub.ring = VecDeque::with_capacity(7);
    hub.ring.extend((0..5).map(|_| String::new()));
    hub.ring.drain(..4);
    hub.ring.extend((0..5).map(|_| text(group, "hub.ring[]")));
    assert!(!hub.ring.as_slices().1.is_empty());
    note(group, &hub.ring[0], "VecDeque<String> buffer", "hub.ring");
    hub.list = (0..3).map(|_| user(group, "hub.list[]")).collect();
    for each in &hub.list {
        note(group, each, "LinkedList<User> node", "hub.list");
    }
    hub.heap.push(text(group, "hub.heap[]"));
    hub.pairs.push((1, text(group, "hub.pairs[].1")));
    note(
        group,
        &hub.pairs[0],
        "Vec<(u8, String)> buffer",
        "hub.pairs",
    );
    hub.path = PathBuf::from("/some/folder");
    note(group, hub.path.as_path(), "PathBuf buffer", "hub.path");
}

fn add_maps(hub: &mut Hub) {
    let group = "maps";
    for i in 0..200 {
        let key = format!("key {}", i);
        note(group, key.as_str(), "String buffer", "hub.tenants[key]");
        hub.tenants.insert(key, user(group, "hub.tenants[]"));
        hub.mixed.insert(i, text(group, "hub.mixed[]"));
        hub.sorted.insert(i.into(), text(group, "hub.sorted[]"));
        hub.words.insert(format!("word {}", i));
        hub.tags.insert(format!("tag {}", i));
    }
    hub.flags.insert(1, 2);
    note(group, &hub.flags[&1], "HashMap<u8, u8> buffer", "hub.flags");
    let name = "HashMap<String, User> buffer";
    note(group, &hub.tenants["key 1"], name, "hub.tenants");
    for value in hub.sorted.values() {
        note(group, value, "BTreeMap<u16, String> node", "hub.sorted");
    }
    for word in &hub.words {
        note(group, word, "BTreeSet<String> node", "hub.words");
        note(group, word.as_str(), "String buffer", "hub.words[]");
    }
    for tag in &hub.tags {
        note(group, tag, "HashSet<String> buffer", "hub.tags");
        note(group, tag.as_str(), "String buffer", "hub.tags[]");
    }
}

fn add_enums(hub: &mut Hub) {
    let group = "enums";
    let user = Box::new(user(group, "hub.events → Event.Login.user"));
    note(group, &*user, "User", "hub.events → Event.Login.user");
    let numbers = vec![1, 2, 3];
    let owner = "hub.events → Event.Pair.1";
    note(group, &numbers[0], "Vec<u32> buffer", owner);
    hub.events = vec![
        Event::Idle,
        Event::Text(text(group, "hub.events → Event.Text")),
        Event::Login { user, tries: 3 },
        Event::Pair(9, numbers),
    ];
    hub.nested = Some(Ok(text(group, "hub.nested")));
    hub.maybe = Some(MaybeUninit::new(User {
        id: 1,
        name: text(group, "hub.maybe.name"),
    }));
}

fn add_pointers(hub: &mut Hub) {
    let group = "pointers";
    hub.slice = (0..3).map(|_| user(group, "hub.slice[]")).collect();
    note(group, &*hub.slice, "[User]", "hub.slice");
    hub.label = "a boxed string".into();
    note(group, &*hub.label, "str", "hub.label");
    hub.kept = vec![user(group, "hub.kept[]")].leak();
    note(group, hub.kept, "[User]", "hub.kept");
    let twins = (Box::new(left::Twin(1)), Box::new(right::Twin([2; 9])));
    note(group, &*twins.0, "left::Twin", "hub.twins.0");
    note(group, &*twins.1, "right::Twin", "hub.twins.1");
    hub.twins = Some(twins);
    let shared = hub.shared.insert(Rc::new(user(group, "hub.shared").into()));
    note(group, &**shared, "Rc<RefCell<User>>", "hub.shared");
    hub.seen = Rc::downgrade(shared);
    let interned = hub.interned.insert("a shared string".into());
    note(group, &**interned, "Arc<str>", "hub.interned");
    let folder = hub
        .folder
        .insert(Path::new("/a/shared/path/of/some/length").into());
    note(group, &**folder, "Arc<Path>", "hub.folder");
    let users = hub
        .group
        .insert((0..3).map(|_| user(group, "hub.group[]")).collect());
    note(group, &**users, "Rc<[User]>", "hub.group");
    *hub.guarded.write().unwrap() = vec![user(group, "hub.guarded[]")];
}

fn add_objects(hub: &mut Hub) {
    let group = "objects";
    hub.handlers.push(Box::new(user(group, "hub.handlers[]")));
    note(group, &*hub.handlers[0], "User", "hub.handlers[]");
    let locked = Arc::new(Mutex::new(user(group, "hub.locked")));
    note(group, &*locked, "Arc<Mutex<User>>", "hub.locked");
    hub.locked = Some(locked);
    let reason = text(group, "hub.errors[]");
    let error = std::io::Error::new(std::io::ErrorKind::Other, reason);
    hub.errors.push(error);
    let aligned = Rc::new(Padded(text(group, "hub.aligned → Padded.0")));
    note(group, &*aligned, "Rc<Padded>", "hub.aligned");
    hub.aligned = Some(aligned);
    let prefix = text(group, "hub.callback → <closure in add_objects>.prefix");
    let callback = Box::new(move |more| prefix.len() + usize::from(more));
    note(
        group,
        &*callback,
        "<closure in add_objects>",
        "hub.callback",
    );
    hub.callback = Some(callback);
}

async fn fetch() {
    let body = text("async", "hub.tasks → <async fn serve>.await.body");
    std::future::pending::<()>().await;
    keep(&body);
}

async fn serve(request: String) {
    fetch().await;
    keep(&request);
}

struct Idle;

impl Wake for Idle {
    fn wake(self: Arc<Self>) {}
}

fn add_tasks(hub: &mut Hub) {
    for _ in 0..2 {
        let request = text("async", "hub.tasks → <async fn serve>.request");
        let task = Box::pin(serve(request));
        note("async", &*task, "<async fn serve>", "hub.tasks[]");
        hub.tasks.push(task);
    }
    let waker = Arc::new(Idle).into();
    let state = hub.tasks[0].as_mut().poll(&mut Context::from_waker(&waker));
    assert!(state == Poll::Pending);
}

static NAMES: Mutex<Vec<String>> = Mutex::new(Vec::new());
thread_local!(static SCRATCH: RefCell<Vec<String>> = RefCell::new(Vec::with_capacity(2)));

static HANDLE: AtomicUsize = AtomicUsize::new(0);

static JOURNAL: AtomicUsize = AtomicUsize::new(0);

pub struct Journal {
    pub title: String,
    pub spare: [u64; 40],
}

pub struct Session {
    pub token: String,
    pub scores: Vec<u16>,
    pub spare: [u64; 30],
}

fn add_statics() {
    // As when a variable is optimised out, no typed pointer leads to this one.
    let session = Arc::new(Session {
        token: text("statics", "HANDLE → Session.token"),
        scores: vec![1; 100],
        spare: [0; 30],
    });
    note("statics", &*session, "Arc<Session>", "HANDLE");
    HANDLE.store(Arc::into_raw(session) as usize, Ordering::SeqCst);
    keep(&HANDLE);
    NAMES.lock().unwrap().push(text("statics", "NAMES[]"));
    SCRATCH.with(|all| all.borrow_mut().push(text("statics", "SCRATCH[]")));
    #[cfg(current)]
    {
        use std::sync::{LazyLock, OnceLock};
        static ONCE: OnceLock<Vec<String>> = OnceLock::new();
        static LAZY: LazyLock<Vec<String>> =
            LazyLock::new(|| vec![text("statics", "add_statics::LAZY[]")]);
        keep(ONCE.get_or_init(|| vec![text("statics", "add_statics::ONCE[]")]));
        keep(&*LAZY);
    }
}

pub struct Peer {
    pub other: Option<Rc<RefCell<Peer>>>,
    pub history: Vec<u64>,
}

pub struct Ping(pub RefCell<Option<Rc<Ping>>>, pub [u64; 60]);
pub struct Pong(pub RefCell<Option<Rc<Pong>>>, pub [u64; 60]);

#[inline(never)]
fn leak(hub: &mut Hub) {
    let peers = [0, 1].map(|_| {
        let history = vec![1, 2, 3];
        note("cycle", &history[0], "Vec<u64> buffer", "leaked");
        let other = None;
        Rc::new(RefCell::new(Peer { other, history }))
    });
    for (i, peer) in peers.iter().enumerate() {
        peer.borrow_mut().other = Some(peers[1 - i].clone());
        note("cycle", &**peer, "Rc<RefCell<Peer>>", "leaked");
    }
    let ping = Rc::new(Ping(None.into(), [0; 60]));
    *ping.0.borrow_mut() = Some(ping.clone());
    note("alike", &*ping, "?", "leaked");
    let pong = Rc::new(Pong(None.into(), [0; 60]));
    *pong.0.borrow_mut() = Some(pong.clone());
    note("alike", &*pong, "?", "leaked");

    // Each of these leaves the address of what is lost in bytes that no longer count.
    let lose = |user: User| {
        note("left-over", user.name.as_str(), "", "leaked");
        std::mem::forget(user);
    };
    let lost = || User {
        id: 0,
        name: "x".repeat(300),
    };
    hub.users.push(lost());
    hub.tenants.insert("lost".into(), lost());
    *hub.emptied = Some(lost());
    let last = Rc::new(lost());
    hub.gone = Rc::downgrade(&last);
    keep(hub);
    lose(hub.users.pop().unwrap());
    lose(hub.tenants.remove("lost").unwrap());
    lose(hub.emptied.take().unwrap());
    lose(Rc::try_unwrap(last).ok().unwrap());
}

#[inline(never)]
fn clear_stack() {
    keep(&[0u8; 1 << 16]);
}

fn main() {
    let mut hub = Hub::default();
    hub.users.reserve(8);
    let steps: [fn(&mut Hub); 7] = [
        add_maps,
        add_enums,
        add_pointers,
        add_objects,
        add_tasks,
        add_sequences,
        leak,
    ];
    keep(&steps);
    for step in &steps {
        unsafe { std::ptr::read_volatile(step)(&mut hub) };
    }
    add_statics();

    // `early` keeps its place on the stack, with a length that is out of date.
    let early = Vec::with_capacity(4);
    keep(&early);
    hub.moved = early;
    hub.moved.push(user("moved", "hub.moved[]"));
    note("moved", &hub.moved[0], "Vec<User> buffer", "hub.moved");
    // `journal` stays in scope, but has no place from here on.
    let journal = Box::new(Journal {
        title: text("statics", "JOURNAL → Journal.title"),
        spare: [0; 40],
    });
    note("statics", &*journal, "Journal", "JOURNAL");
    JOURNAL.store(Box::into_raw(journal) as usize, Ordering::SeqCst);
    keep(&JOURNAL);
    let lent = User {
        id: 1,
        name: text("passed", "stack → work()::mine.name"),
    };
    let (ready, wait) = std::sync::mpsc::channel();
    std::thread::spawn(move || work(lent, ready));
    wait.recv().unwrap();
    keep(&hub);
    clear_stack();
    stop();
    keep(&hub);
}

/// The frames of std::thread that call it still have the closure, which is larger.
#[inline(never)]
fn work(given: User, ready: std::sync::mpsc::Sender<()>) {
    let mine = given;
    keep(&mine);
    ready.send(()).unwrap();
    while std::env::var_os("GO_ON").is_none() {
        std::thread::park();
    }
    keep(&mine);
}

/// The compiler must not know that this never returns, or `hub` would be dead.
#[inline(never)]
fn stop() {
    if std::env::var_os("GO_ON").is_none() {
        std::process::abort();
    }
}
