//! Runs fleets of servers under faults.
