//! A site generator on regex, toml, url, pulldown-cmark, petgraph and indexmap. It aborts once it
//! has read its pages.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use indexmap::IndexMap;
use petgraph::graph::{DiGraph, NodeIndex};
use pulldown_cmark::{CowStr, Event, Parser, Tag};
use regex::{Regex, RegexSet};
use url::Url;

pub struct Page {
    pub address: Url,
    pub settings: toml::Value,
    pub events: Vec<Event<'static>>,
    pub words: HashSet<Rc<str>>,
    pub node: NodeIndex,
}

pub trait Filter {
    fn apply(&self, text: &str) -> String;
}

struct Replace(Regex, String);

impl Filter for Replace {
    fn apply(&self, text: &str) -> String {
        self.0.replace_all(text, &self.1).into_owned()
    }
}

impl<F: Fn(&str) -> String> Filter for F {
    fn apply(&self, text: &str) -> String {
        self(text)
    }
}

#[derive(Default)]
pub struct Site {
    pub pages: IndexMap<String, Rc<RefCell<Page>>>,
    pub links: DiGraph<Url, String>,
    pub index: BTreeMap<Rc<str>, Vec<NodeIndex>>,
    pub filters: Vec<Box<dyn Filter>>,
    pub routes: HashMap<usize, RegexSet>,
    pub syntax: Vec<regex_syntax::hir::Hir>,
    pub recent: VecDeque<Box<str>>,
}

fn add_rules(site: &mut Site) {
    for i in 0..40 {
        let pattern = format!(r"(?P<word>item{}[a-f]+)|\b(\d{{2,4}})-(?i:draft{})", i, i);
        let regex = Regex::new(&pattern).unwrap();
        site.filters.push(Box::new(Replace(regex, "$word".into())));
        let footer = format!("\n\nfooter {}", i);
        site.filters
            .push(Box::new(move |text: &str| text.to_owned() + &footer));
        let routes = RegexSet::new((0..4).map(|j| format!("^/part{}/[a-z]+/{}$", i, j))).unwrap();
        routes.is_match("/part1/page/2");
        site.routes.insert(i, routes);
        site.syntax
            .push(regex_syntax::Parser::new().parse(&pattern).unwrap());
    }
}

fn owned(event: Event) -> Option<Event<'static>> {
    let own = |text: CowStr| CowStr::from(text.into_string());
    match event {
        Event::Text(text) => Some(Event::Text(own(text))),
        Event::Code(text) => Some(Event::Code(own(text))),
        Event::Start(Tag::Link(kind, to, title)) => {
            Some(Event::Start(Tag::Link(kind, own(to), own(title))))
        }
        _ => None,
    }
}

fn add_page(site: &mut Site, i: usize) {
    let settings = format!(
        "title = 'Page {i}'\ntags = ['a{i}', 'b', 'c']\n[author]\nname = 'w{}'\n\
         [[menu]]\nweight = {i}\n[[menu]]\nname = 'top'\ndate = 2020-01-02T03:04:05Z",
        i % 17
    );
    let mut text = format!(
        "# Page {i}\n\nSome *item{}abc* text{} with `code` and [a link](/p/{} 'to').\n\n- one\n- w{i}",
        i % 40,
        i % 100,
        i / 2
    );
    for filter in site.filters.iter().skip(i % 40 * 2).take(4) {
        text = filter.apply(&text);
    }
    let address = Url::parse(&format!("https://site.example/p/{}?v=1#top", i)).unwrap();
    let node = site.links.add_node(address.clone());
    site.links
        .add_edge(node, NodeIndex::new(i / 2), format!("link {}", i));
    let words: HashSet<Rc<str>> = text.split_whitespace().map(Rc::from).collect();
    for word in &words {
        site.index.entry(word.clone()).or_default().push(node);
    }
    let page = Page {
        address,
        settings: settings.parse().unwrap(),
        events: Parser::new(&text).filter_map(owned).collect(),
        words,
        node,
    };
    site.pages
        .insert(format!("page {}", i), Rc::new(page.into()));
    site.recent.push_back(text.into());
    if site.recent.len() > 100 {
        site.recent.pop_front();
    }
}

fn main() {
    let mut site = Site::default();
    add_rules(&mut site);
    for i in 0..400 {
        add_page(&mut site, i);
    }
    if std::env::var_os("GO_ON").is_none() {
        unsafe { libc::raise(libc::SIGABRT) };
    }
    println!("{} pages", site.pages.len());
}
