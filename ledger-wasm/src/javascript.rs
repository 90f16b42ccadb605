//! What the npm package would otherwise have to rewrite: the Open Cloud client, and the wording of messages.

use ledger_core::Error;
use ledger_core::fold::{HeldBack, Obstacle, Refusal, Warning};
use ledger_core::open_cloud::CloudMachine;
use ledger_core::protocols::Notice;
use ledger_core::value::Unstorable;
use wasm_bindgen::prelude::wasm_bindgen;

/// One client of Open Cloud.
#[wasm_bindgen]
#[derive(Default)]
pub struct Cloud(CloudMachine);

#[wasm_bindgen]
impl Cloud {
    /// A client that waits for its `Connect`.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes an encoded `CloudInput` and gives the encoded list of `CloudOutput`s, or no bytes if the input is not one.
    pub fn step(&mut self, now: f64, input: &[u8]) -> Vec<u8> {
        let Ok(input) = postcard::from_bytes(input) else { return Vec::new() };
        postcard::to_vec(&self.0.step(now, input)).unwrap_or_default()
    }
}

/// The words for an `encoded` value of the type `name`.
#[wasm_bindgen]
pub fn describe(name: &str, encoded: &[u8]) -> Option<String> {
    let words = match name {
        "CoreError" => postcard::from_bytes::<Error>(encoded).map(|value| value.to_string()),
        "HeldBack" => postcard::from_bytes::<HeldBack>(encoded).map(|value| value.to_string()),
        "Notice" => postcard::from_bytes::<Notice>(encoded).map(|value| value.to_string()),
        "Obstacle" => postcard::from_bytes::<Obstacle>(encoded).map(|value| value.to_string()),
        "Refusal" => postcard::from_bytes::<Refusal>(encoded).map(|value| value.to_string()),
        "Unstorable" => postcard::from_bytes::<Unstorable>(encoded).map(|value| value.to_string()),
        "Warning" => postcard::from_bytes::<Warning>(encoded).map(|value| value.to_string()),
        _ => return None,
    };
    words.ok()
}
