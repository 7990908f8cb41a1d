# The bucket and its policy. Directory buckets are not modelled, nor what the log services may write where.
# With aws/shared/documents.tf

variable "create_bucket" { default = true }
variable "is_directory_bucket" { default = false }
variable "bucket" { default = null }
variable "bucket_prefix" { default = null }
variable "policy" { default = null }
variable "allowed_kms_key_arn" { default = null }
variable "attach_policy" { default = false }
variable "attach_access_log_delivery_policy" { default = false }
variable "attach_analytics_destination_policy" { default = false }
variable "attach_cloudtrail_log_delivery_policy" { default = false }
variable "attach_elb_log_delivery_policy" { default = false }
variable "attach_inventory_destination_policy" { default = false }
variable "attach_lb_log_delivery_policy" { default = false }
variable "attach_waf_log_delivery_policy" { default = false }
variable "attach_deny_incorrect_encryption_headers" { default = false }
variable "attach_deny_incorrect_kms_key_sse" { default = false }
variable "attach_deny_ssec_encrypted_object_uploads" { default = false }
variable "attach_deny_unencrypted_object_uploads" { default = false }

locals {
  conditions = "condition"
  is_made    = var.create_bucket && !var.is_directory_bucket
  bucket     = try(aws_s3_bucket.this[0].id, "")
  bucket_arn = try(aws_s3_bucket.this[0].arn, "")
  writers = [for service, is_on in {
    "cloudtrail"                       = var.attach_cloudtrail_log_delivery_policy
    "delivery.logs"                    = var.attach_lb_log_delivery_policy || var.attach_waf_log_delivery_policy
    "logdelivery.elasticloadbalancing" = var.attach_elb_log_delivery_policy
    "logging.s3"                       = var.attach_access_log_delivery_policy
    "s3"                               = var.attach_analytics_destination_policy || var.attach_inventory_destination_policy
    } : {
    actions    = ["s3:PutObject"]
    resources  = ["${local.bucket_arn}/${not_modelled()}"]
    principals = [{ type = "Service", identifiers = ["${service}.amazonaws.com"] }]
  } if is_on]
  # The two that ask for TLS are left out, since every SDK uses it.
  refusals = [for it in [
    { is_on = var.attach_deny_unencrypted_object_uploads, test = "Null", end = "", value = "true" },
    { is_on = var.attach_deny_ssec_encrypted_object_uploads, test = "Null", end = "-customer-algorithm", value = "false" },
    { is_on = var.attach_deny_incorrect_encryption_headers, test = "StringNotEquals", end = "", value = not_modelled() },
    { is_on = var.attach_deny_incorrect_kms_key_sse, test = "StringNotEquals", end = "-aws-kms-key-id", value = var.allowed_kms_key_arn },
    ] : {
    effect     = "Deny"
    actions    = ["s3:PutObject"]
    resources  = ["${local.bucket_arn}/*"]
    principals = [{ type = "*", identifiers = ["*"] }]
    when       = [{ test = it.test, variable = "s3:x-amz-server-side-encryption${it.end}", values = [it.value] }]
  } if it.is_on]
  documents = {
    this = { sources = compact([var.attach_policy ? var.policy : ""]), statements = concat(local.writers, local.refusals) }
  }
  with_name = replace(data.aws_iam_policy_document.of["this"].json, "_S3_BUCKET_ID_", local.bucket)
  with_arn  = replace(local.with_name, "_S3_BUCKET_ARN_", local.bucket_arn)
}

resource "aws_s3_bucket" "this" {
  count         = local.is_made ? 1 : 0
  bucket        = var.bucket
  bucket_prefix = var.bucket_prefix
}

resource "aws_s3_bucket_policy" "this" {
  count  = local.is_made && (var.attach_policy || length(local.documents.this.statements) > 0) ? 1 : 0
  bucket = local.bucket
  policy = replace(local.with_arn, "_AWS_ACCOUNT_ID_", data.aws_caller_identity.current.account_id)
}

output "s3_bucket_id" { value = var.is_directory_bucket ? not_modelled() : local.bucket }
output "s3_bucket_arn" { value = local.bucket_arn }
