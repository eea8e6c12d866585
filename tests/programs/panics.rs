// Catches panics, loses a thread to one, and ends in one.
struct Noisy(u64);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropped {}", self.0);
    }
}

#[no_mangle]
#[inline(never)]
pub fn descend(depth: u64, limit: u64) -> u64 {
    let guard = Noisy(depth);
    assert!(depth < limit, "too deep");
    descend(depth + 1, limit) + guard.0
}

fn main() {
    for limit in 0..5 {
        println!("{}", std::panic::catch_unwind(|| descend(0, limit)).is_err());
    }
    println!("{}", std::thread::spawn(|| descend(0, 2)).join().is_err());
    descend(0, 1);
}
