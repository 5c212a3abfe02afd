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
CREATE UNLOGGED TABLE public.vaduno_calls (
    key text NOT NULL,
    expires timestamp with time zone NOT NULL,
    call bytea NOT NULL
);
ALTER TABLE ONLY public.vaduno_calls ALTER COLUMN call SET STATISTICS 0;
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
CREATE TABLE public.vaduno_sessions (
    secret_hash bytea NOT NULL,
    token_id text NOT NULL,
    expires_at timestamp with time zone NOT NULL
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
INSERT INTO public.vaduno_head VALUES (true, 16, '\x83ada2a0808c9308bc9e38ac12f9c3b65263e4a2394e2785af0ed727fa339f35');
INSERT INTO public.vaduno_index VALUES ('\x470000000000000006', '\x06');
INSERT INTO public.vaduno_index VALUES ('\x46d099ff56f1820e46cdc2cb55946ce3547dd20b6affb20e34', '\x07');
INSERT INTO public.vaduno_index VALUES ('\x46efd3bc6fa11ed0059d6c5f9e946ce3547dd20b6affb20e34', '\x06');
INSERT INTO public.vaduno_index VALUES ('\x470000000000000008', '\x08');
INSERT INTO public.vaduno_index VALUES ('\x66', '\x09');
INSERT INTO public.vaduno_index VALUES ('\x47000000000000000a', '\x0a');
INSERT INTO public.vaduno_index VALUES ('\x46c7ba5d5c2f1eecffd0781009946ce3547dd20b6affb20e34', '\x05');
INSERT INTO public.vaduno_index VALUES ('\x470000000000000005', '\x05');
INSERT INTO public.vaduno_index VALUES ('\x470000000000000007', '\x07');
INSERT INTO public.vaduno_index VALUES ('\x466a5132a9a1c090c07256d6ea946ce3547dd20b6affb20e34', '\x08');
INSERT INTO public.vaduno_index VALUES ('\x466a5132a9a1c090c07256d6ea8e2fd8435e4bff02e8f7ad54', '\x0a');
INSERT INTO public.vaduno_index VALUES ('\x63c19fd095d6d8ecf5797cb494c2e38fa8bce3d7e22d529769', '\x000000000000000c');
INSERT INTO public.vaduno_index VALUES ('\x65000000000000000c', '\x0d');
INSERT INTO public.vaduno_index VALUES ('\x68fffffffffffffff1', '\x10746f6b5f6f327237336a666d61342f73046f70656e142f6e6f6e6578697374656e742f732e6a736f6e6c');
INSERT INTO public.vaduno_index VALUES ('\x65000000000000000e', '\x0e');
INSERT INTO public.vaduno_index VALUES ('\x63b9dc1a48d4baf55211bfe980c2e38fa8bce3d7e22d529769', '\x000000000000000e');
INSERT INTO public.vaduno_index VALUES ('\x65000000000000000f', '\x0f');
INSERT INTO public.vaduno_index VALUES ('\x63260e3a2d2052c990a530856dc2e38fa8bce3d7e22d529769', '\x000000000000000f');
INSERT INTO public.vaduno_index VALUES ('\x68fffffffffffffff0', '\x10746f6b5f6f327237336a666d61342f73046c617465142f6e6f6e6578697374656e742f732e6a736f6e6c');
INSERT INTO public.vaduno_index VALUES ('\x69efd3bc6fa11ed0059d6c5f9e', '\x86eb91dcb5808cfb980100c096b1020000010cc2e38fa8bce3d7e22d529769035553440c73686f702e6578616d706c65000370617900dffcc5abb6808cfb980100c08db7010000010cc2e38fa8bce3d7e22d529769035553440c73686f702e6578616d706c65000370617900bbbffbddb6808cfb9801008092f4010000010cc2e38fa8bce3d7e22d529769035553440c73686f702e6578616d706c65000370617900');
INSERT INTO public.vaduno_index VALUES ('\x696a5132a9a1c090c07256d6ea', '\x86eb91dcb5808cfb980100c096b1020000010cc2e38fa8bce3d7e22d529769035553440c73686f702e6578616d706c65000370617900dffcc5abb6808cfb980100c08db7010000010cc2e38fa8bce3d7e22d529769035553440c73686f702e6578616d706c65000370617900bbbffbddb6808cfb9801008092f4010000010cc2e38fa8bce3d7e22d529769035553440c73686f702e6578616d706c65000370617900');
INSERT INTO public.vaduno_index VALUES ('\x69c7ba5d5c2f1eecffd0781009', '\x86eb91dcb5808cfb980100c096b1020000010cc2e38fa8bce3d7e22d529769035553440c73686f702e6578616d706c65000370617900dffcc5abb6808cfb980100c08db7010000010cc2e38fa8bce3d7e22d529769035553440c73686f702e6578616d706c65000370617900bbbffbddb6808cfb9801008092f4010000010cc2e38fa8bce3d7e22d529769035553440c73686f702e6578616d706c65000370617900');
INSERT INTO public.vaduno_index VALUES ('\x6470916f395eaae344fcb30021c2e38fa8bce3d7e22d529769', '\x10');
INSERT INTO public.vaduno_index VALUES ('\x67', '\x0183ada2a0808c9308bc9e38ac12f9c3b65263e4a2394e2785af0ed727fa339f35');
INSERT INTO public.vaduno_journal VALUES (1, '\x0000000000000000000000000000000000000000000000000000000000000000', '\x5bafd902402ce42431bd6e55f729ba8f90f3b275d79cecf17b624da60286f24d', '{"seq":1,"at":"2026-12-31T00:44:51.559286483Z","kind":"ledger.created","ledger":{"id":"ERH2NMZSRF4EUP7RS4ZMKY2R4Y","format":1}}');
INSERT INTO public.vaduno_journal VALUES (2, '\x5bafd902402ce42431bd6e55f729ba8f90f3b275d79cecf17b624da60286f24d', '\x937624309f65d313359e2b84589b44c469ef72d6a8096616e437a0e13369dfc0', '{"seq":2,"at":"2026-12-31T00:44:51.571687123Z","kind":"token.issued","by":"root","note":"tok_bdfqmf4twu: owner lead"}');
INSERT INTO public.vaduno_journal VALUES (3, '\x937624309f65d313359e2b84589b44c469ef72d6a8096616e437a0e13369dfc0', '\x04477f619f269252851485df57618579ea70c4e25ded8b41f6ac6369902d0969', '{"seq":3,"at":"2026-12-31T00:44:51.653945449Z","kind":"token.issued","by":"root","note":"tok_gqomvypx64: member revoked"}');
INSERT INTO public.vaduno_journal VALUES (4, '\x04477f619f269252851485df57618579ea70c4e25ded8b41f6ac6369902d0969', '\x0ccbde5212f8d39b2562402c60a26fb884ef81024799bcacf90def1ee93b919b', '{"seq":4,"at":"2026-12-31T00:44:51.745002661Z","kind":"token.revoked","by":"root","note":"tok_gqomvypx64: member revoked"}');
INSERT INTO public.vaduno_journal VALUES (5, '\x0ccbde5212f8d39b2562402c60a26fb884ef81024799bcacf90def1ee93b919b', '\xb7e0813641602b3f5a0fe7459e204bbaa6f6dd30377c3134d612655c4d8d2f74', '{"seq":5,"at":"2026-12-31T00:44:51.850262103Z","kind":"grant.issued","grant":{"id":"grant_5","account":"agent:scout","name":"config","state":"active","issued_at":"2026-12-31T00:44:51.850262103Z","policy":{"workspace":"lab"}}}');
INSERT INTO public.vaduno_journal VALUES (6, '\xb7e0813641602b3f5a0fe7459e204bbaa6f6dd30377c3134d612655c4d8d2f74', '\x3f5b17d12295861482dac6820689b647317a89cab2615004d9a29382e94ae926', '{"seq":6,"at":"2026-12-31T00:44:51.850262103Z","kind":"grant.issued","grant":{"id":"grant_6","account":"policy","name":"config","state":"active","issued_at":"2026-12-31T00:44:51.850262103Z","policy":{"currency":"USD","per_transaction":"60.00","ask_above":"20.00","limits":[{"amount":"100.00","per":"total"},{"calls":50,"per":"total","each":"merchant"}]}}}');
INSERT INTO public.vaduno_journal VALUES (7, '\x3f5b17d12295861482dac6820689b647317a89cab2615004d9a29382e94ae926', '\xa800cac06ffbc2b2a55f4a0bee211e43c14af87b71269c63230928977b0c943f', '{"seq":7,"at":"2026-12-31T00:44:51.850262103Z","kind":"grant.issued","grant":{"id":"grant_7","account":"subagent:helper","name":"config","state":"active","issued_at":"2026-12-31T00:44:51.850262103Z","policy":{"limits":[{"amount":"50.00","per":"session"}]}}}');
INSERT INTO public.vaduno_journal VALUES (8, '\xa800cac06ffbc2b2a55f4a0bee211e43c14af87b71269c63230928977b0c943f', '\xc01b121cc2215c061c38d68c903c5e5ef594a3463957059b73ac427d4391acf0', '{"seq":8,"at":"2026-12-31T00:44:51.850262103Z","kind":"grant.issued","grant":{"id":"grant_8","account":"workspace:lab","name":"config","state":"active","issued_at":"2026-12-31T00:44:51.850262103Z","policy":{}}}');
INSERT INTO public.vaduno_journal VALUES (9, '\xc01b121cc2215c061c38d68c903c5e5ef594a3463957059b73ac427d4391acf0', '\x6698cd50d580ba56889580c676a195cdb2fc2bc68ef99ee43b4291846da29710', '{"seq":9,"at":"2026-12-31T00:44:51.850262103Z","kind":"config.adopted","ledger":{"id":"ERH2NMZSRF4EUP7RS4ZMKY2R4Y","format":1,"revision":"110070bef95e628585ee5d0fea3e1d3a","settings":{"approval_lifetime":"36500d","breaker":"on","breaker.failures":"3","queue":"true"}},"changes":[{"account":"agent:scout","key":"account","to":"added"},{"account":"agent:scout","key":"workspace","to":"lab"},{"account":"policy","key":"ask_above","to":"20.00"},{"account":"policy","key":"currency","to":"USD"},{"account":"policy","key":"limits","to":"100.00 USD in total and 50 calls in total for each merchant"},{"account":"policy","key":"per_transaction","to":"60.00"},{"account":"subagent:helper","key":"account","to":"added"},{"account":"subagent:helper","key":"limits","to":"50.00 per session"},{"account":"workspace:lab","key":"account","to":"added"},{"key":"approval_lifetime","to":"36500d"},{"key":"breaker","to":"on"},{"key":"breaker.failures","to":"3"},{"key":"queue","to":"true"}]}');
INSERT INTO public.vaduno_journal VALUES (10, '\x6698cd50d580ba56889580c676a195cdb2fc2bc68ef99ee43b4291846da29710', '\x7399704f36131d1024e7569de0ce1d598ba288d6971da49100def2b3e361bc19', '{"seq":10,"at":"2026-12-31T00:44:51.850262103Z","kind":"grant.issued","by":"lead","grant":{"id":"grant_10","account":"workspace:lab","name":"pool","state":"active","issued_at":"2026-12-31T00:44:51.850262103Z","issued_by":"lead","policy":{"currency":"USD","limits":[{"amount":"30.00","per":"total"}]}}}');
INSERT INTO public.vaduno_journal VALUES (11, '\x7399704f36131d1024e7569de0ce1d598ba288d6971da49100def2b3e361bc19', '\xeb1e023187cc1a48b4ffd8eabde2034df16aed9ec228625ac1c667cb236e9083', '{"seq":11,"at":"2026-12-31T00:44:51.939703621Z","kind":"token.issued","by":"root","note":"tok_o2r73jfma4: member scout"}');
INSERT INTO public.vaduno_journal VALUES (12, '\xeb1e023187cc1a48b4ffd8eabde2034df16aed9ec228625ac1c667cb236e9083', '\x8ddd525ec0cc19854f9acebb3b508006a1e76c6c93f1632a11d06e68fcaf4d23', '{"seq":12,"at":"2026-12-31T00:44:52.15953447Z","kind":"entry.held","entry":{"id":"pay_12","tool_use_id":"done","session_id":"tok_o2r73jfma4/s","tool":"mcp__shop__pay","state":"held","at":"2026-12-31T00:44:52.15953447Z","amount":"5.00","currency":"USD","intents":[{"rule":"pay","amount":"5.00","currency":"USD","merchant":"shop.example"}],"accounts":[{"account":"policy"},{"account":"workspace:lab"},{"account":"agent:scout"}],"grants":["grant_6","grant_8","grant_10","grant_5"],"digest":"3c3a01e355b882a1d03eab8787fb8e0751e5679d39d7b556580d06739bc0ccf5","via":[""],"attempts":["CUBDCJR6ZICN2JZN3MUKER73G6"],"transcript":"/nonexistent/s.jsonl","host":"claude","project":"/tmp/TestRecordteam1209754115/002"}}');
INSERT INTO public.vaduno_journal VALUES (13, '\x8ddd525ec0cc19854f9acebb3b508006a1e76c6c93f1632a11d06e68fcaf4d23', '\xf92471a5c07663f1130b06666d17a6f2f9d80a1a9c5233e737c86e6cd054f735', '{"seq":13,"at":"2026-12-31T00:44:52.238302639Z","kind":"entry.executed","entry":{"id":"pay_12","tool_use_id":"done","session_id":"tok_o2r73jfma4/s","tool":"mcp__shop__pay","state":"executed","at":"2026-12-31T00:44:52.15953447Z","settled_at":"2026-12-31T00:44:52.238302639Z","amount":"5.00","currency":"USD","intents":[{"rule":"pay","amount":"5.00","currency":"USD","merchant":"shop.example"}],"accounts":[{"account":"policy"},{"account":"workspace:lab"},{"account":"agent:scout"}],"grants":["grant_6","grant_8","grant_10","grant_5"],"self_reported":true,"reported":"executed","digest":"3c3a01e355b882a1d03eab8787fb8e0751e5679d39d7b556580d06739bc0ccf5","via":[""],"attempts":["CUBDCJR6ZICN2JZN3MUKER73G6"],"transcript":"/nonexistent/s.jsonl","host":"claude","project":"/tmp/TestRecordteam1209754115/002"}}');
INSERT INTO public.vaduno_journal VALUES (14, '\xf92471a5c07663f1130b06666d17a6f2f9d80a1a9c5233e737c86e6cd054f735', '\x50d187bbab191eecd1c2b777ef9c9d40b5c04195ecf6117e9c827bd1efe87534', '{"seq":14,"at":"2026-12-31T00:44:52.326063711Z","kind":"entry.held","entry":{"id":"pay_14","tool_use_id":"open","session_id":"tok_o2r73jfma4/s","tool":"mcp__shop__pay","state":"held","at":"2026-12-31T00:44:52.326063711Z","amount":"3.00","currency":"USD","intents":[{"rule":"pay","amount":"3.00","currency":"USD","merchant":"shop.example"}],"accounts":[{"account":"policy"},{"account":"workspace:lab"},{"account":"agent:scout"}],"grants":["grant_6","grant_8","grant_10","grant_5"],"digest":"daaaae7d8480cd52af8c14b9545ec578fa8320dbd4ac03e60043ee8dcd9b62ac","via":[""],"attempts":["DVCMSYURUS5UJLBZEOAOI6ZTBD"],"transcript":"/nonexistent/s.jsonl","host":"claude","project":"/tmp/TestRecordteam1209754115/002"}}');
INSERT INTO public.vaduno_journal VALUES (15, '\x50d187bbab191eecd1c2b777ef9c9d40b5c04195ecf6117e9c827bd1efe87534', '\x7a146bdcc49d486c0b3de2944d2ae738bfd96988916302f48b58e5537cf8ca42', '{"seq":15,"at":"2026-12-31T00:44:52.431798203Z","kind":"entry.held","entry":{"id":"pay_15","tool_use_id":"late","session_id":"tok_o2r73jfma4/s","tool":"mcp__shop__pay","state":"held","at":"2026-12-31T00:44:52.431798203Z","amount":"4.00","currency":"USD","intents":[{"rule":"pay","amount":"4.00","currency":"USD","merchant":"shop.example"}],"accounts":[{"account":"policy"},{"account":"workspace:lab"},{"account":"agent:scout"}],"grants":["grant_6","grant_8","grant_10","grant_5"],"digest":"ae8b7e62e486f2c82071b533a97b9ff9cd98711924863d255596b312cb24cf0a","via":[""],"attempts":["PE33ZYYT6NFG7C56LMAB6ALQM7"],"transcript":"/nonexistent/s.jsonl","host":"claude","project":"/tmp/TestRecordteam1209754115/002"}}');
INSERT INTO public.vaduno_journal VALUES (16, '\x7a146bdcc49d486c0b3de2944d2ae738bfd96988916302f48b58e5537cf8ca42', '\x83ada2a0808c9308bc9e38ac12f9c3b65263e4a2394e2785af0ed727fa339f35', '{"seq":16,"at":"2026-12-31T00:44:52.571400448Z","kind":"call.denied","denial":{"tool_use_id":"dear","session_id":"tok_o2r73jfma4/s","tool":"mcp__shop__pay","code":"BUDGET_EXCEEDED","reason":"workspace:lab (grant pool): this needs 19.00 USD, but its limit of 30.00 USD in total has 12.00 USD used and 18.00 USD left; nothing comes back until the owner resets or raises it","intents":[{"rule":"pay","amount":"19.00","currency":"USD","merchant":"shop.example"}],"accounts":["policy","workspace:lab","agent:scout"],"grants":["grant_6","grant_8","grant_10","grant_5"],"hint":"The team''s owner, or an admin above that account, can let it through with ''vaduno-hook raise add 1.00 --for 1h --account workspace:lab''."}}');
INSERT INTO public.vaduno_migrations VALUES (1, '2026-12-31 00:44:51.367104+00');
INSERT INTO public.vaduno_migrations VALUES (2, '2026-12-31 00:44:51.367104+00');
INSERT INTO public.vaduno_migrations VALUES (3, '2026-12-31 00:44:51.367104+00');
INSERT INTO public.vaduno_migrations VALUES (4, '2026-12-31 00:44:51.367104+00');
INSERT INTO public.vaduno_tokens VALUES ('tok_bdfqmf4twu', '\x9b3c0c9d9697d9edd00a682287981587f8bf9010e9a3e635321a5a6cf4750be8', 'lead', 'owner', '', '', '2026-12-31 00:44:51.548067+00', false);
INSERT INTO public.vaduno_tokens VALUES ('tok_gqomvypx64', '\x244800f8a159d6dd19ed39cb79de94ec095a26c4aaeac14781ad468f857fe182', 'revoked', 'member', 'scout', 'lab', '2026-12-31 00:44:51.631624+00', true);
INSERT INTO public.vaduno_tokens VALUES ('tok_o2r73jfma4', '\x87c0d1b4fe56b3a42985c5b855a76862117d4e675e2ee0b5eeb6252f94d22ad2', 'scout', 'member', 'scout', 'lab', '2026-12-31 00:44:51.915587+00', false);
INSERT INTO public.vaduno_turns VALUES (1, '{"\\x66","\\x67"}');
INSERT INTO public.vaduno_turns VALUES (2, '{"\\x67"}');
INSERT INTO public.vaduno_turns VALUES (3, '{"\\x67"}');
INSERT INTO public.vaduno_turns VALUES (4, '{"\\x67"}');
INSERT INTO public.vaduno_turns VALUES (5, '{"\\x470000000000000006","\\x46d099ff56f1820e46cdc2cb55946ce3547dd20b6affb20e34","\\x46efd3bc6fa11ed0059d6c5f9e946ce3547dd20b6affb20e34","\\x470000000000000008","\\x66","\\x47000000000000000a","\\x46c7ba5d5c2f1eecffd0781009946ce3547dd20b6affb20e34","\\x67","\\x470000000000000005","\\x470000000000000007","\\x466a5132a9a1c090c07256d6ea946ce3547dd20b6affb20e34","\\x466a5132a9a1c090c07256d6ea8e2fd8435e4bff02e8f7ad54"}');
INSERT INTO public.vaduno_turns VALUES (11, '{"\\x67"}');
INSERT INTO public.vaduno_turns VALUES (12, '{"\\x68fffffffffffffff3","\\x69efd3bc6fa11ed0059d6c5f9e","\\x696a5132a9a1c090c07256d6ea","\\x69c7ba5d5c2f1eecffd0781009","\\x67","\\x65000000000000000c","\\x63c19fd095d6d8ecf5797cb494c2e38fa8bce3d7e22d529769"}');
INSERT INTO public.vaduno_turns VALUES (13, '{"\\x67","\\x65000000000000000c","\\x68fffffffffffffff3"}');
INSERT INTO public.vaduno_turns VALUES (14, '{"\\x68fffffffffffffff1","\\x69efd3bc6fa11ed0059d6c5f9e","\\x696a5132a9a1c090c07256d6ea","\\x69c7ba5d5c2f1eecffd0781009","\\x67","\\x65000000000000000e","\\x63b9dc1a48d4baf55211bfe980c2e38fa8bce3d7e22d529769"}');
INSERT INTO public.vaduno_turns VALUES (15, '{"\\x65000000000000000f","\\x63260e3a2d2052c990a530856dc2e38fa8bce3d7e22d529769","\\x68fffffffffffffff0","\\x69efd3bc6fa11ed0059d6c5f9e","\\x696a5132a9a1c090c07256d6ea","\\x69c7ba5d5c2f1eecffd0781009","\\x67"}');
INSERT INTO public.vaduno_turns VALUES (16, '{"\\x6470916f395eaae344fcb30021c2e38fa8bce3d7e22d529769","\\x67"}');
ALTER TABLE ONLY public.vaduno_calls
    ADD CONSTRAINT vaduno_calls_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.vaduno_head
    ADD CONSTRAINT vaduno_head_pkey PRIMARY KEY (one);
ALTER TABLE ONLY public.vaduno_index
    ADD CONSTRAINT vaduno_index_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.vaduno_journal
    ADD CONSTRAINT vaduno_journal_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.vaduno_migrations
    ADD CONSTRAINT vaduno_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.vaduno_sessions
    ADD CONSTRAINT vaduno_sessions_pkey PRIMARY KEY (secret_hash);
ALTER TABLE ONLY public.vaduno_tokens
    ADD CONSTRAINT vaduno_tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.vaduno_tokens
    ADD CONSTRAINT vaduno_tokens_secret_hash_key UNIQUE (secret_hash);
ALTER TABLE ONLY public.vaduno_turns
    ADD CONSTRAINT vaduno_turns_pkey PRIMARY KEY (first_seq);
ALTER TABLE ONLY public.vaduno_sessions
    ADD CONSTRAINT vaduno_sessions_token_id_fkey FOREIGN KEY (token_id) REFERENCES public.vaduno_tokens(id);
