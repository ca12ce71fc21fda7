"""Replays request sequences against a server, and compares its answers with those recorded from kube-apiserver.

A case file is a YAML mapping from a case's name to its steps; names that start with "." only hold YAML anchors.
Each case gets a fresh namespace, `$ns`, which also makes other names unique. Cases run at the same time.

A step has one of get/post/put/patch/delete/watch: PATH, or sleep: SECONDS, and optionally:

    body: ...           JSON, or text sent as it is
    set: {a.b: value}   changes made to the body before it is sent
    type: MEDIA         Content-Type (default: JSON, or merge patch for patch)
    headers: {...}      further headers; null removes one
    as: NAME            keep the reply; later steps read ${NAME} or ${NAME.metadata.uid}
    until: {a.b: value} repeat until the reply has these values (`code` is the HTTP status)
    only: [a.b, ...]    compare the HTTP status and these fields alone; `*` spans a list
    says: TEXT          the reply's message must hold this text, because clients match on it
    same_version: NAME  also compare whether the resourceVersion equals NAME's
    managed: true       also compare managedFields
    events: N           for watch: stop after N events

Ids, versions, times and prose are masked, so a server may word its messages its own way.
"""
