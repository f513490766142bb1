//! Two threads share a Mutex, which does not record its owner. It ends at its run time only.
//! Truth: `post` holds rust_mutex::JOURNAL for 15 ms at a time, `peek` for 5 ms, and `rest` never.

use std::sync::Mutex;
use std::thread::{sleep, spawn};
use std::time::Duration;

static JOURNAL: Mutex<u64> = Mutex::new(0);

#[inline(never)]
fn post() {
    let mut entries = JOURNAL.lock().unwrap();
    sleep(Duration::from_millis(15));
    *entries += 1;
}

#[inline(never)]
fn peek() {
    let _entries = JOURNAL.lock().unwrap();
    sleep(Duration::from_millis(5));
}

#[inline(never)]
fn rest() {
    sleep(Duration::from_millis(10));
    std::hint::black_box(());
}

fn main() {
    let seconds = std::env::args().nth(1).map_or(2.0, |text| text.parse().unwrap());
    for job in [post, peek] {
        spawn(move || loop {
            job();
            rest();
        });
    }
    println!("ready");
    sleep(Duration::from_secs_f64(seconds));
    println!("entries={}", JOURNAL.lock().unwrap());
}
