CREATE TABLE prices (item integer PRIMARY KEY, price numeric NOT NULL);
