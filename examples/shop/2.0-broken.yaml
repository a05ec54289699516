# A broken upgrade from 1.1: a label joins the selector, which cannot change, and `yes` is not a string.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels:
      app: shop
      tier: web
  template:
    metadata:
      labels:
        app: shop
        tier: web
    spec:
      containers:
        - name: web
          image: localhost:5000/shop:2.0
          command: [sh, -c, "trap exit TERM; httpd -f -p 8080 -h /pages & wait"]
          env:
            - name: GIFT_WRAP
              value: yes
          envFrom:
            - secretRef:
                name: shop-payments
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
  index.html: Welcome to the shop, which now takes cards
---
apiVersion: v1
kind: Secret
metadata:
  name: shop-payments
stringData:
  PAYMENT_KEY: only-an-example
