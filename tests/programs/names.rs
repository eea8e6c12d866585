use std::fmt;

struct Number(u64);

impl fmt::Display for Number {
    #[inline(never)]
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.0)
    }
}

#[inline(never)]
fn compute<T: Into<u64>>(value: T) {
    println!("{}", Number(value.into()));
}

fn main() {
    compute(1u8);
    compute(2u32);
}
