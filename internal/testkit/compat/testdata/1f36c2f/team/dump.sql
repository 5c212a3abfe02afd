SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.vaduno_head (
    one boolean DEFAULT true NOT NULL,
    seq bigint NOT NULL,
    hash bytea NOT NULL,
    CONSTRAINT vaduno_head_one_check CHECK (one)
);
CREATE TABLE public.vaduno_index (
    key bytea NOT NULL,
    value bytea NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE public.vaduno_journal (
    seq bigint NOT NULL,
    prev bytea NOT NULL,
    hash bytea NOT NULL,
    body text NOT NULL
);
CREATE TABLE public.vaduno_migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.vaduno_tokens (
    id text NOT NULL,
    secret_hash bytea NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    agent text NOT NULL,
    workspace text NOT NULL,
    issued_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked boolean DEFAULT false NOT NULL,
    CONSTRAINT vaduno_tokens_role_check CHECK ((role = ANY (ARRAY['member'::text, 'admin'::text, 'owner'::text])))
);
CREATE TABLE public.vaduno_turns (
    first_seq bigint NOT NULL,
    keys bytea[] NOT NULL
);
INSERT INTO public.vaduno_head VALUES (true, 16, '\xc8b23df1dcfd79df9a4884831d020c437df6c9ecd5f9bf5a64d0bdca51b5947c');
INSERT INTO public.vaduno_index VALUES ('\x470000000000000005', '\x05');
INSERT INTO public.vaduno_index VALUES ('\x470000000000000006', '\x06');
INSERT INTO public.vaduno_index VALUES ('\x470000000000000007', '\x07');
INSERT INTO public.vaduno_index VALUES ('\x470000000000000008', '\x08');
INSERT INTO public.vaduno_index VALUES ('\x46c7ba5d5c2f1eecffd0781009946ce3547dd20b6affb20e34', '\x05');
INSERT INTO public.vaduno_index VALUES ('\x46efd3bc6fa11ed0059d6c5f9e946ce3547dd20b6affb20e34', '\x06');
INSERT INTO public.vaduno_index VALUES ('\x66', '\x09');
INSERT INTO public.vaduno_index VALUES ('\x47000000000000000a', '\x0a');
INSERT INTO public.vaduno_index VALUES ('\x466a5132a9a1c090c07256d6ea8e2fd8435e4bff02e8f7ad54', '\x0a');
INSERT INTO public.vaduno_index VALUES ('\x466a5132a9a1c090c07256d6ea946ce3547dd20b6affb20e34', '\x08');
INSERT INTO public.vaduno_index VALUES ('\x46d099ff56f1820e46cdc2cb55946ce3547dd20b6affb20e34', '\x07');
INSERT INTO public.vaduno_index VALUES ('\x63c19fd095d6d8ecf5797cb494fd1b476b5c4b2058b5e33d5a', '\x000000000000000c');
INSERT INTO public.vaduno_index VALUES ('\x65000000000000000c', '\x0d');
INSERT INTO public.vaduno_index VALUES ('\x65000000000000000e', '\x0e');
INSERT INTO public.vaduno_index VALUES ('\x63b9dc1a48d4baf55211bfe980fd1b476b5c4b2058b5e33d5a', '\x000000000000000e');
INSERT INTO public.vaduno_index VALUES ('\x68fffffffffffffff1', '\x10746f6b5f686f707a6534706f73632f73046f70656e142f6e6f6e6578697374656e742f732e6a736f6e6c');
INSERT INTO public.vaduno_index VALUES ('\x68fffffffffffffff0', '\x10746f6b5f686f707a6534706f73632f73046c617465142f6e6f6e6578697374656e742f732e6a736f6e6c');
INSERT INTO public.vaduno_index VALUES ('\x69efd3bc6fa11ed0059d6c5f9e', '\xf0f9ff969887b1fa980100c096b1020000010cfd1b476b5c4b2058b5e33d5a035553440c73686f702e6578616d706c65000370617900b5afbefd9887b1fa980100c08db7010000010cfd1b476b5c4b2058b5e33d5a035553440c73686f702e6578616d706c65000370617900b6f394cf9987b1fa9801008092f4010000010cfd1b476b5c4b2058b5e33d5a035553440c73686f702e6578616d706c65000370617900');
INSERT INTO public.vaduno_index VALUES ('\x696a5132a9a1c090c07256d6ea', '\xf0f9ff969887b1fa980100c096b1020000010cfd1b476b5c4b2058b5e33d5a035553440c73686f702e6578616d706c65000370617900b5afbefd9887b1fa980100c08db7010000010cfd1b476b5c4b2058b5e33d5a035553440c73686f702e6578616d706c65000370617900b6f394cf9987b1fa9801008092f4010000010cfd1b476b5c4b2058b5e33d5a035553440c73686f702e6578616d706c65000370617900');
INSERT INTO public.vaduno_index VALUES ('\x69c7ba5d5c2f1eecffd0781009', '\xf0f9ff969887b1fa980100c096b1020000010cfd1b476b5c4b2058b5e33d5a035553440c73686f702e6578616d706c65000370617900b5afbefd9887b1fa980100c08db7010000010cfd1b476b5c4b2058b5e33d5a035553440c73686f702e6578616d706c65000370617900b6f394cf9987b1fa9801008092f4010000010cfd1b476b5c4b2058b5e33d5a035553440c73686f702e6578616d706c65000370617900');
INSERT INTO public.vaduno_index VALUES ('\x65000000000000000f', '\x0f');
INSERT INTO public.vaduno_index VALUES ('\x63260e3a2d2052c990a530856dfd1b476b5c4b2058b5e33d5a', '\x000000000000000f');
INSERT INTO public.vaduno_index VALUES ('\x67', '\x01c8b23df1dcfd79df9a4884831d020c437df6c9ecd5f9bf5a64d0bdca51b5947c');
INSERT INTO public.vaduno_index VALUES ('\x6470916f395eaae344fcb30021fd1b476b5c4b2058b5e33d5a', '\x10');
INSERT INTO public.vaduno_journal VALUES (1, '\x0000000000000000000000000000000000000000000000000000000000000000', '\xfce061786c843533be336d1a80faa5fa95c8f044ef02599595ba9180b07f3116', '{"seq":1,"at":"2026-12-26T09:38:22.004508769Z","kind":"ledger.created","ledger":{"id":"GCWQGBC4FXARAKZVTVK563XATZ","format":1}}');
INSERT INTO public.vaduno_journal VALUES (2, '\xfce061786c843533be336d1a80faa5fa95c8f044ef02599595ba9180b07f3116', '\x59294075b9ee10fc7c54e90cdc3f0f46da47003f271c99b98a22106520e85943', '{"seq":2,"at":"2026-12-26T09:38:22.032570137Z","kind":"token.issued","by":"root","note":"tok_msds5a5ewo: owner lead"}');
INSERT INTO public.vaduno_journal VALUES (3, '\x59294075b9ee10fc7c54e90cdc3f0f46da47003f271c99b98a22106520e85943', '\x31670ace3208b4d3df08df0e35f6ef4f43d40bb9522c7a4bfb65fbca0bab3adf', '{"seq":3,"at":"2026-12-26T09:38:22.133026448Z","kind":"token.issued","by":"root","note":"tok_mpbjpqdiny: member revoked"}');
INSERT INTO public.vaduno_journal VALUES (4, '\x31670ace3208b4d3df08df0e35f6ef4f43d40bb9522c7a4bfb65fbca0bab3adf', '\xb21068d5ca384245a11b8d23e995d2537fb6158e409318c33545652a644622ca', '{"seq":4,"at":"2026-12-26T09:38:22.232986278Z","kind":"token.revoked","by":"root","note":"tok_mpbjpqdiny: member revoked"}');
INSERT INTO public.vaduno_journal VALUES (5, '\xb21068d5ca384245a11b8d23e995d2537fb6158e409318c33545652a644622ca', '\x5cd21b446589fa4f2fd78d43a5c157d453340d00fc30cf67be31e97c7522c657', '{"seq":5,"at":"2026-12-26T09:38:22.307723915Z","kind":"grant.issued","grant":{"id":"grant_5","account":"agent:scout","name":"config","state":"active","issued_at":"2026-12-26T09:38:22.307723915Z","policy":{"workspace":"lab"}}}');
INSERT INTO public.vaduno_journal VALUES (6, '\x5cd21b446589fa4f2fd78d43a5c157d453340d00fc30cf67be31e97c7522c657', '\x14aa0342bbfaf1aedb506584dc91c7867f93be548784b0e8741818839e2aa0eb', '{"seq":6,"at":"2026-12-26T09:38:22.307723915Z","kind":"grant.issued","grant":{"id":"grant_6","account":"policy","name":"config","state":"active","issued_at":"2026-12-26T09:38:22.307723915Z","policy":{"currency":"USD","per_transaction":"60.00","ask_above":"20.00","limits":[{"amount":"100.00","per":"total"},{"calls":50,"per":"total","each":"merchant"}]}}}');
INSERT INTO public.vaduno_journal VALUES (7, '\x14aa0342bbfaf1aedb506584dc91c7867f93be548784b0e8741818839e2aa0eb', '\x833c72417920de0a52692accb56fe8aade11cfa64470614d10ed48fd7b86a9e0', '{"seq":7,"at":"2026-12-26T09:38:22.307723915Z","kind":"grant.issued","grant":{"id":"grant_7","account":"subagent:helper","name":"config","state":"active","issued_at":"2026-12-26T09:38:22.307723915Z","policy":{"limits":[{"amount":"50.00","per":"session"}]}}}');
INSERT INTO public.vaduno_journal VALUES (8, '\x833c72417920de0a52692accb56fe8aade11cfa64470614d10ed48fd7b86a9e0', '\xe86efa703db6bb6ac931f54fdd4f2a1bba96bf568c0bfea73d4010bbd8840568', '{"seq":8,"at":"2026-12-26T09:38:22.307723915Z","kind":"grant.issued","grant":{"id":"grant_8","account":"workspace:lab","name":"config","state":"active","issued_at":"2026-12-26T09:38:22.307723915Z","policy":{}}}');
INSERT INTO public.vaduno_journal VALUES (9, '\xe86efa703db6bb6ac931f54fdd4f2a1bba96bf568c0bfea73d4010bbd8840568', '\x314a48dfa0bda587652c8406faa4bcb258b8932f958cd7d225cf430ad1508213', '{"seq":9,"at":"2026-12-26T09:38:22.307723915Z","kind":"config.adopted","ledger":{"id":"GCWQGBC4FXARAKZVTVK563XATZ","format":1,"revision":"110070bef95e628585ee5d0fea3e1d3a"}}');
INSERT INTO public.vaduno_journal VALUES (10, '\x314a48dfa0bda587652c8406faa4bcb258b8932f958cd7d225cf430ad1508213', '\xe6be4e39a753bc955b74e8d1aa03559561b6a4cae64711cad953086a9b57f673', '{"seq":10,"at":"2026-12-26T09:38:22.307723915Z","kind":"grant.issued","by":"lead","grant":{"id":"grant_10","account":"workspace:lab","name":"pool","state":"active","issued_at":"2026-12-26T09:38:22.307723915Z","issued_by":"lead","policy":{"currency":"USD","limits":[{"amount":"30.00","per":"total"}]}}}');
INSERT INTO public.vaduno_journal VALUES (11, '\xe6be4e39a753bc955b74e8d1aa03559561b6a4cae64711cad953086a9b57f673', '\x93d30529389cfd718624c6cbc50e27491c004bd1978e0d53a5c71c6a7b93ed26', '{"seq":11,"at":"2026-12-26T09:38:22.388930925Z","kind":"token.issued","by":"root","note":"tok_hopze4posc: member scout"}');
INSERT INTO public.vaduno_journal VALUES (12, '\x93d30529389cfd718624c6cbc50e27491c004bd1978e0d53a5c71c6a7b93ed26', '\xc155f62d334c8051bc1d670273cce3ff0cf75c4f78d418e3b96be8f664ff7c84', '{"seq":12,"at":"2026-12-26T09:38:22.515567856Z","kind":"entry.held","entry":{"id":"pay_12","tool_use_id":"done","session_id":"tok_hopze4posc/s","tool":"mcp__shop__pay","state":"held","at":"2026-12-26T09:38:22.515567856Z","amount":"5.00","currency":"USD","intents":[{"rule":"pay","amount":"5.00","currency":"USD","merchant":"shop.example"}],"accounts":[{"account":"policy"},{"account":"workspace:lab"},{"account":"agent:scout"}],"grants":["grant_6","grant_8","grant_10","grant_5"],"digest":"3c3a01e355b882a1d03eab8787fb8e0751e5679d39d7b556580d06739bc0ccf5","via":[""],"attempts":["MVQWSQW436JQNWKHVV4NZFACIY"],"transcript":"/nonexistent/s.jsonl"}}');
INSERT INTO public.vaduno_journal VALUES (13, '\xc155f62d334c8051bc1d670273cce3ff0cf75c4f78d418e3b96be8f664ff7c84', '\x3ab9e6367e792862698336a1847ca1a8ec3c393813d28a9ff3d580256478e337', '{"seq":13,"at":"2026-12-26T09:38:22.631325344Z","kind":"entry.executed","entry":{"id":"pay_12","tool_use_id":"done","session_id":"tok_hopze4posc/s","tool":"mcp__shop__pay","state":"executed","at":"2026-12-26T09:38:22.515567856Z","settled_at":"2026-12-26T09:38:22.631325344Z","amount":"5.00","currency":"USD","intents":[{"rule":"pay","amount":"5.00","currency":"USD","merchant":"shop.example"}],"accounts":[{"account":"policy"},{"account":"workspace:lab"},{"account":"agent:scout"}],"grants":["grant_6","grant_8","grant_10","grant_5"],"self_reported":true,"reported":"executed","digest":"3c3a01e355b882a1d03eab8787fb8e0751e5679d39d7b556580d06739bc0ccf5","via":[""],"attempts":["MVQWSQW436JQNWKHVV4NZFACIY"],"transcript":"/nonexistent/s.jsonl"}}');
INSERT INTO public.vaduno_journal VALUES (14, '\x3ab9e6367e792862698336a1847ca1a8ec3c393813d28a9ff3d580256478e337', '\x4ba6733a3ce97bcaf53152c1a247a16ce53b9d542e6f31fad9d22f2be1a3d79b', '{"seq":14,"at":"2026-12-26T09:38:22.730500021Z","kind":"entry.held","entry":{"id":"pay_14","tool_use_id":"open","session_id":"tok_hopze4posc/s","tool":"mcp__shop__pay","state":"held","at":"2026-12-26T09:38:22.730500021Z","amount":"3.00","currency":"USD","intents":[{"rule":"pay","amount":"3.00","currency":"USD","merchant":"shop.example"}],"accounts":[{"account":"policy"},{"account":"workspace:lab"},{"account":"agent:scout"}],"grants":["grant_6","grant_8","grant_10","grant_5"],"digest":"daaaae7d8480cd52af8c14b9545ec578fa8320dbd4ac03e60043ee8dcd9b62ac","via":[""],"attempts":["FMITOHNANRRIESRR6ZK7CTZKFZ"],"transcript":"/nonexistent/s.jsonl"}}');
INSERT INTO public.vaduno_journal VALUES (15, '\x4ba6733a3ce97bcaf53152c1a247a16ce53b9d542e6f31fad9d22f2be1a3d79b', '\x9bdd2b464a7901a4258be377f5a3cfa603e914b60c881e88d1024416c1e720b6', '{"seq":15,"at":"2026-12-26T09:38:22.901787062Z","kind":"entry.held","entry":{"id":"pay_15","tool_use_id":"late","session_id":"tok_hopze4posc/s","tool":"mcp__shop__pay","state":"held","at":"2026-12-26T09:38:22.901787062Z","amount":"4.00","currency":"USD","intents":[{"rule":"pay","amount":"4.00","currency":"USD","merchant":"shop.example"}],"accounts":[{"account":"policy"},{"account":"workspace:lab"},{"account":"agent:scout"}],"grants":["grant_6","grant_8","grant_10","grant_5"],"digest":"ae8b7e62e486f2c82071b533a97b9ff9cd98711924863d255596b312cb24cf0a","via":[""],"attempts":["6EE6MWHQTXDOZWLE74A5D3BXMX"],"transcript":"/nonexistent/s.jsonl"}}');
INSERT INTO public.vaduno_journal VALUES (16, '\x9bdd2b464a7901a4258be377f5a3cfa603e914b60c881e88d1024416c1e720b6', '\xc8b23df1dcfd79df9a4884831d020c437df6c9ecd5f9bf5a64d0bdca51b5947c', '{"seq":16,"at":"2026-12-26T09:38:22.993215572Z","kind":"call.denied","denial":{"tool_use_id":"dear","session_id":"tok_hopze4posc/s","tool":"mcp__shop__pay","code":"BUDGET_EXCEEDED","reason":"workspace:lab (grant pool): this needs 19.00 USD, but its limit of 30.00 USD in total has 12.00 USD used and 18.00 USD left; nothing comes back until the owner resets or raises it","intents":[{"rule":"pay","amount":"19.00","currency":"USD","merchant":"shop.example"}],"accounts":["policy","workspace:lab","agent:scout"],"grants":["grant_6","grant_8","grant_10","grant_5"]}}');
INSERT INTO public.vaduno_migrations VALUES (1, '2026-12-26 09:38:21.818655+00');
INSERT INTO public.vaduno_migrations VALUES (2, '2026-12-26 09:38:21.818655+00');
INSERT INTO public.vaduno_tokens VALUES ('tok_msds5a5ewo', '\x1711f0b4a92fd3fef31de8d1395c8e19f9ced0d202ff1cfcfb1b6d3a03a31c75', 'lead', 'owner', '', '', '2026-12-26 09:38:22.002516+00', false);
INSERT INTO public.vaduno_tokens VALUES ('tok_mpbjpqdiny', '\xbc6bae5f1984eba093df172a59a3776dcd6188528ca77c35a9eb1eac2de5dd77', 'revoked', 'member', 'scout', 'lab', '2026-12-26 09:38:22.121344+00', true);
INSERT INTO public.vaduno_tokens VALUES ('tok_hopze4posc', '\xd00165351585641f12e0a39f48f416bd1afc0ee4709ed4ef5eb8faa7a1ab4886', 'scout', 'member', 'scout', 'lab', '2026-12-26 09:38:22.378027+00', false);
INSERT INTO public.vaduno_turns VALUES (1, '{"\\x66","\\x67"}');
INSERT INTO public.vaduno_turns VALUES (2, '{"\\x67"}');
INSERT INTO public.vaduno_turns VALUES (3, '{"\\x67"}');
INSERT INTO public.vaduno_turns VALUES (4, '{"\\x67"}');
INSERT INTO public.vaduno_turns VALUES (5, '{"\\x470000000000000005","\\x470000000000000006","\\x470000000000000007","\\x470000000000000008","\\x46c7ba5d5c2f1eecffd0781009946ce3547dd20b6affb20e34","\\x46efd3bc6fa11ed0059d6c5f9e946ce3547dd20b6affb20e34","\\x66","\\x47000000000000000a","\\x466a5132a9a1c090c07256d6ea8e2fd8435e4bff02e8f7ad54","\\x466a5132a9a1c090c07256d6ea946ce3547dd20b6affb20e34","\\x67","\\x46d099ff56f1820e46cdc2cb55946ce3547dd20b6affb20e34"}');
INSERT INTO public.vaduno_turns VALUES (11, '{"\\x67"}');
INSERT INTO public.vaduno_turns VALUES (12, '{"\\x696a5132a9a1c090c07256d6ea","\\x69c7ba5d5c2f1eecffd0781009","\\x67","\\x65000000000000000c","\\x63c19fd095d6d8ecf5797cb494fd1b476b5c4b2058b5e33d5a","\\x68fffffffffffffff3","\\x69efd3bc6fa11ed0059d6c5f9e"}');
INSERT INTO public.vaduno_turns VALUES (13, '{"\\x65000000000000000c","\\x67","\\x68fffffffffffffff3"}');
INSERT INTO public.vaduno_turns VALUES (14, '{"\\x67","\\x65000000000000000e","\\x63b9dc1a48d4baf55211bfe980fd1b476b5c4b2058b5e33d5a","\\x68fffffffffffffff1","\\x69efd3bc6fa11ed0059d6c5f9e","\\x696a5132a9a1c090c07256d6ea","\\x69c7ba5d5c2f1eecffd0781009"}');
INSERT INTO public.vaduno_turns VALUES (15, '{"\\x68fffffffffffffff0","\\x69efd3bc6fa11ed0059d6c5f9e","\\x696a5132a9a1c090c07256d6ea","\\x69c7ba5d5c2f1eecffd0781009","\\x67","\\x65000000000000000f","\\x63260e3a2d2052c990a530856dfd1b476b5c4b2058b5e33d5a"}');
INSERT INTO public.vaduno_turns VALUES (16, '{"\\x67","\\x6470916f395eaae344fcb30021fd1b476b5c4b2058b5e33d5a"}');
ALTER TABLE ONLY public.vaduno_head
    ADD CONSTRAINT vaduno_head_pkey PRIMARY KEY (one);
ALTER TABLE ONLY public.vaduno_index
    ADD CONSTRAINT vaduno_index_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.vaduno_journal
    ADD CONSTRAINT vaduno_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.vaduno_migrations
    ADD CONSTRAINT vaduno_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.vaduno_tokens
    ADD CONSTRAINT vaduno_tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.vaduno_tokens
    ADD CONSTRAINT vaduno_tokens_secret_hash_key UNIQUE (secret_hash);
ALTER TABLE ONLY public.vaduno_turns
    ADD CONSTRAINT vaduno_turns_pkey PRIMARY KEY (first_seq);
