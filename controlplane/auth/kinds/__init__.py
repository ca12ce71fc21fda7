"""The kinds that ask who a caller is or what they may do. The catalog takes the `KINDS` of each module here."""
