apiVersion: db.example.com/v1
kind: Database
metadata:
  name: orders
  namespace: shop
spec:
  storageGb: 5
