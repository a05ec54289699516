# A small web shop. Its image is a busybox from the test cluster's registry.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
    spec:
      containers:
        - name: web
          image: localhost:5000/shop:1.0
          command: [sh, -c, "trap exit TERM; httpd -f -p 8080 -h /pages & wait"]
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              port: http
            periodSeconds: 1
          volumeMounts:
            - name: pages
              mountPath: /pages
      volumes:
        - name: pages
          configMap:
            name: shop-pages
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector:
    app: shop
  ports:
    - port: 80
      targetPort: http
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-pages
data:
  index.html: Welcome to the shop
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-opening-sale
data:
  discount: 10%
