apiVersion: example.com/v1
kind: Bucket
metadata:
  name: photos
