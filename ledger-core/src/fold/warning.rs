//! What a fold has to say to a person.

use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Folded, Refusal, Verdict};
use crate::books::BookField;
use crate::record::{Oddity, Record};

/// Something about a record that a person should know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Warning {
    #[error("op {position} ({id:?}, kind {kind:?}) is refused: {refusal}")]
    Refused { position: u32, id: String, kind: String, refusal: Refusal },
    #[error("op {position} ({id:?}, kind {kind:?}) is a parked transaction leg, and is left out")]
    Parked { position: u32, id: String, kind: String },
    #[error("the record cannot safely be written: {0}")]
    Odd(Oddity),
    #[error("a migration drops entries of {}", .0.name())]
    DroppedBook(BookField),
}

impl Folded {
    /// The warnings about `record`, of which this is the fold.
    pub fn warnings(&self, record: &Record) -> Vec<Warning> {
        let about_ops = (1..).zip(&record.ops).zip(&self.verdicts).filter_map(|((position, op), verdict)| {
            let names = || (op.id().into(), op.kind().into());
            match verdict {
                Verdict::Applied => None,
                Verdict::Parked => Some(names()).map(|(id, kind)| Warning::Parked { position, id, kind }),
                Verdict::Refused(refusal) => {
                    Some(names()).map(|(id, kind)| Warning::Refused { position, id, kind, refusal: refusal.clone() })
                }
            }
        });
        let oddities = record.oddities.iter().cloned().map(Warning::Odd);
        oddities.chain(self.dropped_books.iter().copied().map(Warning::DroppedBook)).chain(about_ops).collect()
    }
}
