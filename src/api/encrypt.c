/*
 * encrypt.c
 *		Format-preserving encryption of IDs.
 *
 * This is FF1 of NIST SP 800-38G on OpenSSL's AES, with radix 2 and an empty
 * tweak.  The names P, Q, A, B, u, v and y are the standard's.  With at most
 * 63 digits, Q is a single block and y its first eight bytes.
 *
 * No message here may show the key.
 */
#include "postgres.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "port/pg_bswap.h"

#include "api/args.h"
#include "api/id.h"
#include "server/compat.h"

#define ROUNDS 10
#define BLOCK_BYTES 16
#define MAX_KEY_BYTES 32

/* The standard asks for at least a million possible values. */
#define MIN_BITS 20

PG_FUNCTION_INFO_V1(snowflake_encrypt);
PG_FUNCTION_INFO_V1(snowflake_decrypt);

/* One call site's AES, kept for as long as its key stays the same. */
typedef struct Cipher
{
	EVP_CIPHER_CTX *aes;
	size_t key_bytes; /* zero if there is no key */
	uint8 key[MAX_KEY_BYTES];
	MemoryContextCallback cleanup;
} Cipher;

static void
cipher_free(void *arg)
{
	Cipher *cipher = arg;

	EVP_CIPHER_CTX_free(cipher->aes);
	OPENSSL_cleanse(cipher->key, sizeof(cipher->key));
}

static void
check_openssl(bool success)
{
	if (!success)
		ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
				errmsg("OpenSSL could not perform AES encryption"));
}

static const EVP_CIPHER *
aes_for_key(size_t key_bytes)
{
	if (key_bytes != 16 && key_bytes != 24 && key_bytes != 32)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the key must have 16, 24 or 32 bytes, not %zu",
					   key_bytes),
				errhint("For a key in hexadecimal, pass decode(key, 'hex')."));
	if (key_bytes == 16)
		return EVP_aes_128_ecb();
	return key_bytes == 24 ? EVP_aes_192_ecb() : EVP_aes_256_ecb();
}

static Cipher *
cipher_arg(FunctionCallInfo fcinfo, int n)
{
	size_t key_bytes = toast_raw_datum_size(PG_GETARG_DATUM(n)) - VARHDRSZ;
	const EVP_CIPHER *algorithm = aes_for_key(key_bytes);
	bytea *key = PG_GETARG_BYTEA_PP(n);
	Cipher *cipher = fcinfo->flinfo->fn_extra;

	if (cipher == NULL)
	{
		cipher =
			MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(Cipher));
		cipher->aes = EVP_CIPHER_CTX_new();
		check_openssl(cipher->aes != NULL);
		cipher->cleanup =
			(MemoryContextCallback){.func = cipher_free, .arg = cipher};
		MemoryContextRegisterResetCallback(fcinfo->flinfo->fn_mcxt,
										   &cipher->cleanup);
		fcinfo->flinfo->fn_extra = cipher;
	}

	if (cipher->key_bytes != key_bytes ||
		CRYPTO_memcmp(cipher->key, VARDATA_ANY(key), key_bytes) != 0)
	{
		cipher->key_bytes = 0;
		memcpy(cipher->key, VARDATA_ANY(key), key_bytes);
		check_openssl(EVP_EncryptInit_ex(cipher->aes, algorithm, NULL,
										 cipher->key, NULL) == 1);
		cipher->key_bytes = key_bytes;
	}
	return cipher;
}

static void
encrypt_block(const Cipher *cipher, void *block)
{
	int length;

	check_openssl(EVP_EncryptUpdate(cipher->aes, block, &length, block,
									BLOCK_BYTES) == 1);
}

/* The round's y.  Q is zeroes, the round and the half in whole bytes. */
static uint64
round_value(const Cipher *cipher, const uint8 encrypted_p[BLOCK_BYTES], int v,
			uint64 round, uint64 half)
{
	uint64 block[2];

	memcpy(block, encrypted_p, BLOCK_BYTES);
	block[1] ^= pg_hton64(round << (v + 7) / 8 * 8 | half);
	encrypt_block(cipher, block);
	return pg_ntoh64(block[0]);
}

static uint64
ff1(const Cipher *cipher, int bits, uint64 value, bool decrypt)
{
	int u = bits / 2;
	int v = bits - u;
	uint8 p[BLOCK_BYTES] = {1, 2, 1, 0, 0, 2, ROUNDS, u, 0, 0, 0, bits};
	uint64 a = value >> v;
	uint64 b = value & max_of_bits(v);

	encrypt_block(cipher, p);

	/* Even rounds change A and odd rounds B, so the halves need no swapping. */
	for (int i = 0; i < ROUNDS; i++)
	{
		int round = decrypt ? ROUNDS - 1 - i : i;
		bool even = round % 2 == 0;
		uint64 *half = even ? &a : &b;
		uint64 y = round_value(cipher, p, v, round, even ? b : a);

		*half = (decrypt ? *half - y : *half + y) & max_of_bits(even ? u : v);
	}
	return a << v | b;
}

static Datum
apply_ff1(FunctionCallInfo fcinfo, bool decrypt)
{
	int64 id = PG_GETARG_INT64(0);
	int bits = Min(layout_bits(layout_arg(fcinfo, 2)), 63);

	if (bits < MIN_BITS)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the layout is too narrow to encrypt"),
				errdetail("It has %d bits, and FF1 needs at least %d.", bits,
						  MIN_BITS));
	if (id < 0 || id > max_of_bits(bits))
		id_refuse_width(id, bits);

	PG_RETURN_INT64((int64) ff1(cipher_arg(fcinfo, 1), bits, id, decrypt));
}

Datum
snowflake_encrypt(PG_FUNCTION_ARGS)
{
	return apply_ff1(fcinfo, false);
}

Datum
snowflake_decrypt(PG_FUNCTION_ARGS)
{
	return apply_ff1(fcinfo, true);
}
