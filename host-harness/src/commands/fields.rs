//! An op's fields, from the command line.
