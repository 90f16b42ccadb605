return require(script.Parent._Index["xoifaii_ledger@4.0.6"]["ledger"])
