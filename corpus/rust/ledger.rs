//! A thread keeps as many orders as the argument says, and as many quotes as ever. Then it aborts.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

pub struct Order {
    pub customer: String,
    pub amounts: Vec<u32>,
}

#[derive(Default)]
pub struct Ledger {
    pub orders: HashMap<u32, Order>,
    pub quotes: VecDeque<String>,
}

pub mod books {
    use super::{Arc, Ledger, Mutex};
    pub static OPEN: Mutex<Vec<Arc<Mutex<Ledger>>>> = Mutex::new(Vec::new());
}

fn trade(ledger: &mut Ledger, count: u32) {
    for id in 0..count {
        let customer = format!("customer {}", id);
        let amounts = vec![id; 20];
        ledger.orders.insert(id, Order { customer, amounts });
        ledger.quotes.push_back(format!("quote {}", id));
        if ledger.quotes.len() > 100 {
            ledger.quotes.pop_front();
        }
    }
}

fn main() {
    let count = std::env::args().nth(1).unwrap().parse().unwrap();
    let ledger = Arc::<Mutex<Ledger>>::default();
    books::OPEN.lock().unwrap().push(ledger.clone());
    let thread = std::thread::spawn(move || trade(&mut ledger.lock().unwrap(), count));
    thread.join().unwrap();
    std::process::abort();
}
