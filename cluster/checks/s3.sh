#!/usr/bin/env bash
# The cache as an s3:// URL, against a moto server on loopback. Needs moto_server, from any environment.
source "$(dirname "$0")/common.sh"

port=$(free_port)
use_moto_at 127.0.0.1 "$port"
serve moto moto_server --host 127.0.0.1 --port "$port"
eventually listening "$port"
python -c 'import s3fs; s3fs.S3FileSystem().mkdir("bucket")'

tiles() { grep -c "$1 /bucket/cubes/.*/\(dot\|gram\)/c/.* 200 " moto.log || true; }

run_into s3 --workers 2 --cache s3://bucket/cubes
written=$(tiles PUT)
((written > 0)) || fail "no tile was written to the bucket"
same_scores s3

read_before=$(tiles GET)
run_into s3-again --workers 2 --cache s3://bucket/cubes
(($(tiles PUT) == written && $(tiles GET) > read_before)) || fail "the second run did not reuse the bucket's tiles"
same_scores s3-again
