CREATE TABLE expenses (id text PRIMARY KEY, amount numeric NOT NULL, status text NOT NULL, decided_by text);
