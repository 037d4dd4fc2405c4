//! The live join of `jobs/live-join.ts` on Feldera's `dbsp`, as the mark for native code. Its state is in memory,
//! and nothing is synced. One thread generates rows, and each worker joins its share and writes the result.

mod inputs;
mod json_lines;

use dbsp::mimalloc::MiMalloc;
use dbsp::operator::Update;
use dbsp::utils::{Tup2, Tup3, Tup5};
use dbsp::{DBData, MapHandle, RootCircuit, Runtime};
use inputs::{Input, Order, order_change, product};
use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex, mpsc};
use std::{env, thread};

/// The allocator that Feldera's own pipelines use.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// A table that takes upserts by key.
type Table<Row> = MapHandle<u32, Row, Row>;
type Upserts<Row> = Vec<Tup2<u32, Update<Row, Row>>>;

fn main() -> Result<(), Box<dyn Error>> {
    let input = Input {
        orders: number("ORDERS"),
        products: number("PRODUCTS"),
        update_every: number("UPDATE_EVERY"),
        skew: number("SKEW"),
    };
    let batch_rows = number("BATCH_ROWS");
    let output = Arc::new(Mutex::new(File::create(env::var("OUTPUT")?)?));
    let (mut circuit, (mut orders, mut products)) =
        Runtime::init_circuit(number("WORKERS") as usize, move |circuit| Ok(left_join(circuit, output)))?;

    // The benchmark's clock starts at this line.
    println!("started");
    let (sender, batches) = mpsc::sync_channel(1);
    let generator = thread::spawn(move || {
        for start in (0..input.orders.max(input.products)).step_by(batch_rows as usize) {
            let indexes = |count: u32| start..count.min(start + batch_rows);
            let orders = upserts(indexes(input.orders).map(|index| order_change(index, input)));
            let products = upserts(indexes(input.products).map(product));
            sender.send((orders, products)).expect("the circuit has stopped");
        }
    });

    for (mut new_orders, mut new_products) in batches {
        orders.append(&mut new_orders);
        products.append(&mut new_products);
        circuit.transaction()?;
    }
    generator.join().expect("the generator has failed");

    // Freeing the state row by row is no part of the work.
    std::process::exit(0)
}

/// Builds one worker's circuit, and gives its inputs: the orders and the products.
fn left_join(circuit: &mut RootCircuit, output: Arc<Mutex<File>>) -> (Table<Order>, Table<String>) {
    let (orders, order_table) = circuit.add_input_map::<u32, Order, Order, _>(Order::clone_from);
    let (products, product_table) = circuit.add_input_map::<u32, String, String, _>(String::clone_from);
    let names = products.map_index(|(id, name)| (*id, Some(name.clone())));

    orders
        .map_index(|(id, Tup3(name, cents, product))| (*product, Tup3(*id, name.clone(), *cents)))
        .left_join(&names, |product, Tup3(id, name, cents), product_name| {
            Tup5(*id, name.clone(), *cents, *product, product_name.clone())
        })
        .inspect(move |changes| {
            json_lines::lines_of(changes)
                .and_then(|lines| output.lock().unwrap().write_all(&lines))
                .expect("the output cannot be written");
        });
    (order_table, product_table)
}

fn upserts<Row: DBData>(rows: impl Iterator<Item = (u32, Row)>) -> Upserts<Row> {
    rows.map(|(key, row)| Tup2(key, Update::Insert(row))).collect()
}

fn number(name: &str) -> u32 {
    let value = env::var(name).ok().and_then(|text| text.parse().ok());
    value.unwrap_or_else(|| panic!("{name} must be a whole number"))
}
