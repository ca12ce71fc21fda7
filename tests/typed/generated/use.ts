// Uses the types that openapi-typescript has written into stores.ts.
import createClient from "openapi-fetch";
import type { paths } from "./stores.js";

declare const process: { argv: string[] };
const [baseUrl, token, namespace, name] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${token}` } });
const all = "/apis/typed.dev/v1/namespaces/{namespace}/stores";
const one = `${all}/{name}` as const;
const move = `${one}/move-away` as const;
const params = { path: { namespace, name } };
const body = { apiVersion: "typed.dev/v1", kind: "Store", metadata: { name }, spec: { storageGb: 3 } };

console.log((await client.POST(all, { params, body })).data?.spec?.ownerName);
console.log((await client.GET(one, { params })).data?.spec?.storageGb);
console.log((await client.POST(move, { params, body: { toHost: "b" } })).data?.newHost);
console.log((await client.POST(move, { params, body: { toHost: "b", copies: 0 } })).error?.details?.causes?.[0].field);
console.log((await client.POST(all, { params, body })).error?.reason);
console.log((await client.GET(one, { params: { path: { namespace, name: "absent" } } })).error?.reason);
console.log((await client.DELETE(one, { params })).response.status);

// @ts-expect-error toHost is required.
export const incomplete = () => client.POST(move, { params, body: {} });
