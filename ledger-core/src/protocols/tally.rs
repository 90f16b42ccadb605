//! A number that every server adds to, spread over 16 keys.

use alloc::format;
use alloc::string::String;

use futures_util::future::join_all;

use super::draft::built_in;
use super::{Draft, Reason, Room, Server, Step, Work, deny};
use crate::limits::TALLY_SHARDS;
use crate::record::BuiltIn;
use crate::value::number::coerce;

fn shard_key(name: &str, shard: u8) -> String {
    format!("{name}#{shard}")
}

impl Server {
    /// A server keeps to one shard. A chosen op id picks its own, so that a repeat from anywhere finds it.
    pub(super) fn shard_to_bump(&self, name: &str, op_id: Option<&str>) -> String {
        // A generated id that is handed back must lead to its server's shard.
        let generated = op_id.and_then(|id| id.split_once(':')).filter(|(_, count)| count.parse::<u64>().is_ok());
        let chooser = generated.map(|(node, _)| node).or(op_id).unwrap_or(&self.0.options.node);
        shard_key(name, blake3::hash(chooser.as_bytes()).as_bytes()[0] % TALLY_SHARDS)
    }
}

impl Work {
    pub(super) async fn bump(&self, key: &str, id: &str, field: &str, amount: f64) -> Step {
        let op = built_in(BuiltIn::Bump, id, &[("Field", field.into()), ("Amount", amount.into())]);
        let bump = async |draft: &mut Draft| match self.repeat_of_same(draft, &op) {
            Some(fate) => fate,
            None => draft.push(&op, Room::Required).await,
        };
        self.write(&mut self.access(key), bump).await
    }

    /// Reads every shard at once, and adds them up in order.
    pub(super) async fn total(&self, name: &str, field: &str, default: f64) -> Step<f64> {
        let shards = (0..TALLY_SHARDS).map(async |shard| {
            let key = shard_key(name, shard);
            let value = self.peek(&key).await?.field(field).await?;
            match if value.view().is_truthy() { coerce(value.view()) } else { Some(0.0) } {
                Some(number) => Ok(number - default),
                None => deny(Reason::Invalid, format!("{field:?} of {key:?} is {}", value.view().describe())),
            }
        });
        join_all(shards).await.into_iter().try_fold(0.0, |total, gained| Ok(total + gained?))
    }
}
