//! Rust with a module and a method. It ends at its run time only.
//! Truth: ledger::main > ledger::books::Account::settle > ledger::books::audit.

use std::time::{Duration, Instant};

mod books {
    use std::time::Instant;

    pub struct Account {
        pub balance: u64,
    }

    #[inline(never)]
    fn audit(mut balance: u64) -> u64 {
        for _ in 0..100_000 {
            balance = unsafe { std::ptr::read_volatile(&balance) }.wrapping_mul(31) ^ 7;
        }
        balance
    }

    impl Account {
        #[inline(never)]
        pub fn settle(&mut self, end: Instant) {
            while Instant::now() < end {
                self.balance = audit(self.balance);
            }
        }
    }
}

fn main() {
    let seconds = std::env::args().nth(1).map_or(2.0, |text| text.parse().unwrap());
    let mut account = books::Account { balance: 1 };
    println!("ready");
    account.settle(Instant::now() + Duration::from_secs_f64(seconds));
    println!("balance={}", account.balance);
}
