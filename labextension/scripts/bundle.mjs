// `write` puts a fresh build in bundle/. `check` fails if bundle/ was made from other sources.
// A build's own file names vary by folder, so bundle/digest.txt ties the sources to the bundle.

import { createHash } from 'node:crypto';
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync
} from 'node:fs';

const SOURCES = ['src', 'style', 'package.json', 'package-lock.json', 'tsconfig.json'];
const DIGEST = 'bundle/digest.txt';

function filesIn(path) {
  return statSync(path).isDirectory()
    ? readdirSync(path).flatMap(name => filesIn(`${path}/${name}`))
    : [path];
}

function digest() {
  const hash = createHash('sha256');
  for (const path of [...SOURCES, 'bundle'].flatMap(filesIn).sort()) {
    if (path !== DIGEST) {
      hash.update(JSON.stringify([path, readFileSync(path, 'utf8').replaceAll('\r\n', '\n')]));
    }
  }
  return `${hash.digest('hex')}\n`;
}

if (process.argv[2] === 'write') {
  rmSync('bundle', { recursive: true, force: true });
  cpSync('build', 'bundle', { recursive: true });
  writeFileSync(DIGEST, digest());
} else if (!existsSync(DIGEST) || readFileSync(DIGEST, 'utf8').trim() !== digest().trim()) {
  console.error('labextension/bundle is out of date. Run `npm run bundle` and commit the result.');
  process.exit(1);
}
