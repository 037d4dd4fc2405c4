//! The live join's generated rows, which are those of `inputs/orders.ts`.

use dbsp::utils::Tup3;

/// An order's name, its price in cents, and its product.
pub type Order = Tup3<String, u32, u32>;

/// The size and shape of the input.
#[derive(Clone, Copy)]
pub struct Input {
    /// Inserts and updates together.
    pub orders: u32,
    pub products: u32,
    /// One change in this many is an update.
    pub update_every: u32,
    /// The percentage of orders that are for the first product.
    pub skew: u32,
}

/// A product's key and name.
pub fn product(id: u32) -> (u32, String) {
    (id, format!("product {id}"))
}

/// The key and row of a new order, or of a new price for an earlier one.
pub fn order_change(index: u32, input: Input) -> (u32, Order) {
    let inserted = index - index / input.update_every;
    let is_update = index % input.update_every == input.update_every - 1;
    let id = if is_update { pick(index, 1, inserted) } else { inserted };

    let product = match pick(id, 2, 100) {
        share if share < input.skew => 0,
        99 => pick(id, 4, input.products) + input.products,
        _ => pick(id, 4, input.products),
    };
    (id, Tup3(format!("order {id}"), pick(index, 3, 100_000), product))
}

/// The function of `inputs/random.ts`.
fn pick(index: u32, salt: u32, bound: u32) -> u32 {
    let mut bits = index.wrapping_mul(0x9e37_79b1) ^ salt.wrapping_mul(0x7f4a_7c15);
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
    ((bits ^ (bits >> 16)) & 0x7fff_ffff) % bound
}
