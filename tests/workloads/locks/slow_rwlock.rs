//! A slow holder of a RwLock among brief writers and readers. It writes, or with the argument "reader" reads.
//! Truth: "slow" causes nearly all the waiting, asleep in flush. The "brief" ones wait in update and lookup. The "idle"
//! threads wait for good, on a Condvar and on a channel.
use std::hint::black_box;
use std::sync::{mpsc, Condvar, Mutex, RwLock};
use std::thread::{self, sleep};
use std::time::Duration;

static TABLE: RwLock<u64> = RwLock::new(0);

#[inline(never)]
fn flush(is_reader: bool) {
    let _guards = if is_reader { (Some(TABLE.read()), None) } else { (None, Some(TABLE.write())) };
    sleep(Duration::from_millis(30));
}

#[inline(never)]
fn update() {
    let mut table = TABLE.write().unwrap();
    *table = (0..5000).fold(*table, |sum, step| black_box(sum ^ step));
}

#[inline(never)]
fn lookup() {
    let table = TABLE.read().unwrap();
    black_box((0..5000).fold(*table, |sum, step| black_box(sum ^ step)));
}

fn repeat(name: &str, rest_ms: u64, job: impl Fn() + Send + 'static) {
    let forever = move || loop {
        job();
        sleep(Duration::from_millis(rest_ms));
    };
    thread::Builder::new().name(name.into()).spawn(forever).unwrap();
}

fn main() {
    let seconds = std::env::args().nth(1).map_or(2.0, |text| text.parse().unwrap());
    let is_reader = std::env::args().any(|word| word == "reader");
    repeat("slow", 10, move || flush(is_reader));
    repeat("brief", 1, update);
    repeat("brief", 1, update);
    repeat("brief", 1, lookup);
    repeat("idle", 0, || drop(Condvar::new().wait(Mutex::new(()).lock().unwrap())));
    let (_sender, receiver) = mpsc::channel::<()>();
    repeat("idle", 0, move || receiver.recv().unwrap_or(()));
    println!("ready");
    sleep(Duration::from_secs_f64(seconds));
    println!("done=1");
}
