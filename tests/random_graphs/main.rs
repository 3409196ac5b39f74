//! Seeded random graphs, valid and invalid. None may panic, hang or abort, and the optimiser may not change a result.
//!
//! `GRAPHS=1000000 cargo test --release --test random_graphs -- --nocapture` runs more of them. `FIRST_GRAPH` is the
//! first seed, `SHOW_GRAPHS=1` prints each node as it is tried, and `HANG_SECONDS` is how long one graph may take.

mod arguments;
mod control;
mod dice;
mod found;
mod generator;
mod options;
mod running;
mod signatures;

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use generator::Generator;
use tensor_stream_core::ops;
use tensor_stream_core::tensor::memory;

const BRIEF: u64 = 1000;
const MEMORY_LIMIT: usize = 1 << 20;
const TICK: Duration = Duration::from_millis(250);

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a number"))
}

/// Sets `overdue` when a seed is not soon followed by another, and in the end stops the process.
fn watchdog(overdue: Arc<AtomicBool>) -> Sender<u64> {
    let ((sender, seeds), patience) = (mpsc::channel(), Duration::from_secs(setting("HANG_SECONDS", 120)));
    std::thread::spawn(move || {
        let (mut current, mut waited) = (0, Duration::ZERO);
        loop {
            match seeds.recv_timeout(TICK) {
                Ok(seed) => (current, waited) = (seed, Duration::ZERO),
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) if waited < patience => {
                    waited += TICK;
                    overdue.store(true, Relaxed);
                }
                Err(RecvTimeoutError::Timeout) => {
                    // Not `eprintln!`, whose output the test harness would keep.
                    let _ = writeln!(std::io::stderr(), "graph {current} hangs");
                    std::process::exit(1);
                }
            }
        }
    });
    sender
}

#[test]
fn random_graphs_run_or_fail_cleanly() {
    memory::set_limit(Some(MEMORY_LIMIT));
    let (first, count, overdue) = (setting("FIRST_GRAPH", 0), setting("GRAPHS", BRIEF), Arc::<AtomicBool>::default());
    let progress = watchdog(overdue.clone());
    let (mut computed, mut faults, mut untried) = (0, Vec::new(), ops::names().collect::<BTreeSet<_>>());
    for seed in first..first + count {
        progress.send(seed).unwrap();
        let outcome = std::panic::catch_unwind(|| {
            let case = Generator::new(seed, setting("SHOW_GRAPHS", 0) > 0).case();
            // A loop may be asked for any number of iterations, so it need only stop when it is told to.
            overdue.store(false, Relaxed);
            let cancelled = if case.ops.contains(&"while_loop") { overdue.clone() } else { Arc::default() };
            running::compare_passes(&case, &cancelled).then_some(case.ops)
        });
        match outcome {
            Ok(Some(ops)) => {
                computed += 1;
                ops.iter().for_each(|op| _ = untried.remove(op));
            }
            Ok(None) => {}
            Err(_) => {
                eprintln!("in graph {seed}");
                faults.push(seed);
            }
        }
    }
    println!("{count} graphs: {computed} computed, {} faults", faults.len());
    assert_eq!(faults, [0; 0], "these seeds fail");
    if count >= BRIEF {
        assert!(computed * 2 > count, "only {computed} graphs were computed");
        assert!(untried.is_empty(), "{untried:?} never ran; see signatures.rs");
    }
}
