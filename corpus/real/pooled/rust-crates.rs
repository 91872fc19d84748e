// A chat server on the crates slab, linked-hash-map and typed-arena. Follows the protocol of
// causes.h.
#![allow(dead_code)] // most fields are only there to be held

use linked_hash_map::LinkedHashMap;
use slab::Slab;
use typed_arena::Arena;

const STEPS: usize = 24000;

enum Connection {
    Greeting { received: Vec<u8> },
    Joined { nickname: String, unsent: Vec<u8> },
}

struct Preview {
    title: String,
    thumbnail: Option<Box<[u8]>>,
}

enum Token {
    Word(String),
    Mention { user: usize },
}

#[derive(Default)]
struct Chat {
    connections: Slab<Connection>,
    previews: LinkedHashMap<String, Preview>,
    tokens: Arena<Token>,
}

impl Chat {
    // A connection that closes is never removed.
    fn accept(&mut self, number: usize) {
        self.connections.insert(match number % 4 {
            0 => Connection::Greeting {
                received: vec![b'g'; 120],
            },
            _ => Connection::Joined {
                nickname: format!("guest-{number}"),
                unsent: vec![b'u'; 240],
            },
        });
    }

    fn cache_preview(&mut self, number: usize) {
        let preview = Preview {
            title: format!("The title of page {number}"),
            thumbnail: (number % 2 == 0).then(|| vec![b't'; 300].into()),
        };
        self.previews.insert(format!("/links/{number}"), preview);
    }

    // The arena should last for one message.
    fn parse_message(&self, number: usize) {
        self.tokens.alloc(Token::Mention { user: number });
        for word in "good morning to everybody here".split(' ') {
            self.tokens.alloc(Token::Word(word.to_owned()));
        }
    }

    #[inline(never)]
    fn grow(&mut self, cause: &str, numbers: std::ops::Range<usize>) {
        for number in numbers {
            match cause {
                "slab" => self.accept(number),
                "linked-map" => self.cache_preview(number),
                "arena" => self.parse_message(number),
                _ => panic!("no cause {cause}"),
            }
        }
    }
}

fn main() {
    let mut chat = Chat::default();
    let warm_up = STEPS / 40;
    for cause in ["slab", "linked-map", "arena"] {
        chat.grow(cause, 0..warm_up);
    }
    println!("ready");
    for line in std::io::stdin().lines() {
        chat.grow(&line.unwrap(), warm_up..warm_up + STEPS);
        println!("ready");
    }
}
