"""The three kinds of patch. Each may change the document in place, and never changes or shares the patch."""
