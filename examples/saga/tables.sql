CREATE TABLE stock (sku text PRIMARY KEY, qty integer NOT NULL);
CREATE TABLE orders (id text PRIMARY KEY, tracking text NOT NULL);

INSERT INTO stock VALUES ('teapot', 10);
