/*
 * tls.c
 *		Setting up TLS from the files that the registry's address names.
 *
 * People may have put a secret where a file's name belongs, so messages name
 * the option and never its value.
 */
#include "postgres.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include "stores/zookeeper/tls.h"

static const char *
last_reason(void)
{
	const char *reason = ERR_reason_error_string(ERR_peek_error());

	ERR_clear_error();
	return reason != NULL ? reason : "unknown error";
}

static const char *
file_problem(const char *option, const char *file)
{
	const char *reason = last_reason();

	if (access(file, R_OK) != 0)
		return psprintf("could not open the %s: %m", option);
	return psprintf("could not load the %s: %s", option, reason);
}

/* Without this, OpenSSL would wait for a passphrase from the terminal. */
static int
refuse_passphrase(char *buffer, int size, int writing, void *asked)
{
	buffer[0] = '\0';
	*(bool *) asked = true;
	return -1;
}

static const char *
load_certificate(const StoreAddress *address, SSL_CTX *context)
{
	static bool asked;

	asked = false;
	SSL_CTX_set_default_passwd_cb(context, refuse_passphrase);
	SSL_CTX_set_default_passwd_cb_userdata(context, &asked);

	if (!SSL_CTX_use_certificate_chain_file(context, address->cert_file))
		return file_problem("cert_file", address->cert_file);
	if (!SSL_CTX_use_PrivateKey_file(context, address->key_file,
									 SSL_FILETYPE_PEM) ||
		!SSL_CTX_check_private_key(context))
		return asked ? "the key_file must not need a passphrase" :
					   file_problem("key_file", address->key_file);
	return NULL;
}

const char *
tls_load(const StoreAddress *address, SSL_CTX **context)
{
	ERR_clear_error();
	*context = SSL_CTX_new(TLS_client_method());
	if (*context == NULL ||
		!SSL_CTX_set_min_proto_version(*context, TLS1_2_VERSION))
		return psprintf("could not set up TLS: %s", last_reason());

		/* Each message states its length, so none can be cut short unnoticed. */
#ifdef SSL_OP_IGNORE_UNEXPECTED_EOF
	SSL_CTX_set_options(*context, SSL_OP_IGNORE_UNEXPECTED_EOF);
#endif
	SSL_CTX_set_verify(*context, SSL_VERIFY_PEER, NULL);
	if (!SSL_CTX_load_verify_locations(*context, address->ca_file, NULL))
		return file_problem("ca_file", address->ca_file);
	return address->cert_file[0] != '\0' ? load_certificate(address, *context) :
										   NULL;
}

BIO *
tls_filter(SSL_CTX *context, const char *host_name)
{
	BIO *filter = BIO_new_ssl(context, true);
	SSL *ssl = NULL;

	/* The host is either an IP address or a name. */
	if (filter != NULL && BIO_get_ssl(filter, &ssl) > 0 &&
		(X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host_name) ||
		 (SSL_set1_host(ssl, host_name) &&
		  SSL_set_tlsext_host_name(ssl, host_name))))
		return filter;

	BIO_free(filter);
	return NULL;
}

const char *
tls_problem(BIO *chain)
{
	BIO *filter = BIO_find_type(chain, BIO_TYPE_SSL);
	SSL *ssl = NULL;

	if (filter == NULL || BIO_get_ssl(filter, &ssl) <= 0)
		return NULL;
	if (SSL_get_verify_result(ssl) != X509_V_OK)
		return psprintf("its certificate is not trusted: %s",
						X509_verify_cert_error_string(SSL_get_verify_result(ssl)));
	if (!SSL_is_init_finished(ssl) && ERR_peek_error() == 0)
		return "TLS failed: it hung up (is this its secureClientPort?)";
	return ERR_peek_error() != 0 ? psprintf("TLS failed: %s", last_reason()) :
								   NULL;
}
