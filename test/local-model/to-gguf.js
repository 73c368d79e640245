import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/*
 * `node test/local-model/to-gguf.js FOLDER FILE` writes SmolLM2's safetensors weights as GGUF, which llama.cpp reads.
 * llama.cpp's own converter needs PyTorch. This one knows only that model's layout.
 */

const [folder, target] = process.argv.slice(2);
const json = (name) => JSON.parse(readFileSync(join(folder, name), 'utf8'));
const [config, tokenizer] = [json('config.json'), json('tokenizer.json')];

const bytesOf = (Type, ...values) => Buffer.from(Type.from(values).buffer);
const u32 = (value) => bytesOf(Uint32Array, value);
const u64 = (value) => bytesOf(BigUint64Array, BigInt(value));
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
const padded = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / 32) * 32);

/** A value with the number of its type in front. */
const integer = (value) => [u32(4), u32(value)];
const float = (value) => [u32(6), bytesOf(Float32Array, value)];
const text = (value) => [u32(8), string(value)];
const list = (type, items) => [u32(9), u32(type), u64(items.length), Buffer.concat(items)];

const tokens = Object.entries(tokenizer.model.vocab).sort(([, a], [, b]) => a - b);
const special = new Set(tokenizer.added_tokens.map(({ id }) => id));
const metadata = {
  'general.architecture': text('llama'),
  'llama.context_length': integer(config.max_position_embeddings),
  'llama.embedding_length': integer(config.hidden_size),
  'llama.block_count': integer(config.num_hidden_layers),
  'llama.feed_forward_length': integer(config.intermediate_size),
  'llama.attention.head_count': integer(config.num_attention_heads),
  'llama.attention.head_count_kv': integer(config.num_key_value_heads),
  'llama.attention.layer_norm_rms_epsilon': float(config.rms_norm_eps),
  'llama.rope.freq_base': float(config.rope_theta),
  'tokenizer.ggml.model': text('gpt2'),
  'tokenizer.ggml.pre': text('smollm'),
  'tokenizer.ggml.tokens': list(
    8,
    tokens.map(([token]) => string(token)),
  ),
  'tokenizer.ggml.token_type': list(
    5,
    tokens.map(([, id]) => u32(special.has(id) ? 3 : 1)),
  ),
  'tokenizer.ggml.merges': list(
    8,
    tokenizer.model.merges.map((pair) => string([pair].flat().join(' '))),
  ),
  'tokenizer.ggml.bos_token_id': integer(config.bos_token_id),
  'tokenizer.ggml.eos_token_id': integer(config.eos_token_id),
  'tokenizer.chat_template': text(json('tokenizer_config.json').chat_template),
};

const NAMES = {
  'model.embed_tokens': 'token_embd',
  'model.norm': 'output_norm',
  'model.layers': 'blk',
  input_layernorm: 'attn_norm',
  post_attention_layernorm: 'ffn_norm',
  'self_attn.o_proj': 'attn_output',
  ...Object.fromEntries(['q', 'k', 'v'].map((part) => [`self_attn.${part}_proj`, `attn_${part}`])),
  ...Object.fromEntries(['gate', 'up', 'down'].map((part) => [`mlp.${part}_proj`, `ffn_${part}`])),
};

/** The rotary embedding pairs neighbouring rows in llama.cpp, and the two halves of a head in these weights. */
function interleaved(values, [rows, columns]) {
  const size = config.hidden_size / config.num_attention_heads;
  const result = new Uint32Array(values.length);
  for (let row = 0; row < rows; row += 1) {
    const within = row % size;
    const from = row - within + (within >> 1) + (within % 2) * (size / 2);
    result.set(values.subarray(from * columns, (from + 1) * columns), row * columns);
  }
  return result;
}

const weights = readFileSync(join(folder, 'model.safetensors'));
const start = 8 + Number(weights.readBigUInt64LE());
const { __metadata__, ...tensors } = JSON.parse(weights.subarray(8, start).toString());
const [entries, data] = [[], []];
let offset = 0;
for (const [
  key,
  {
    shape,
    data_offsets: [from, to],
  },
] of Object.entries(tensors)) {
  const name = Object.entries(NAMES).reduce((named, [theirs, ours]) => named.replace(theirs, ours), key);
  // A bfloat16 is the upper half of a float32.
  const values = new Uint32Array(new Uint16Array(weights.buffer, weights.byteOffset + start + from, (to - from) / 2));
  for (let index = 0; index < values.length; index += 1) values[index] <<= 16;
  entries.push(string(name), u32(shape.length), ...shape.toReversed().map(u64), u32(0), u64(offset));
  data.push(Buffer.from((/attn_[qk]\./.test(name) ? interleaved(values, shape) : values).buffer));
  offset += values.byteLength;
}

const counts = [u64(Object.keys(tensors).length), u64(Object.keys(metadata).length)];
const pairs = Object.entries(metadata).flatMap(([key, value]) => [string(key), ...value]);
const header = Buffer.concat([Buffer.from('GGUF'), u32(3), ...counts, ...pairs, ...entries]);
writeFileSync(target, Buffer.concat([padded(header), ...data]));
