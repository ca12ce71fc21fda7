"""Who owns which field of an object: the sets, comparisons and merges behind `managedFields` and server-side apply."""
