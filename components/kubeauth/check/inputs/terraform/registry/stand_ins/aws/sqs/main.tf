# The queue, its dead-letter queue, and their policies.
# With aws/shared/documents.tf

variable "create" { default = true }
variable "region" { default = null }
variable "name" { default = null }
variable "use_name_prefix" { default = false }
variable "fifo_queue" { default = false }
variable "tags" { default = {} }
variable "create_queue_policy" { default = false }
variable "queue_policy_statements" { default = {} }
variable "source_queue_policy_documents" { default = [] }
variable "override_queue_policy_documents" { default = [] }
variable "create_dlq" { default = false }
variable "dlq_name" { default = null }
variable "dlq_tags" { default = {} }
variable "create_dlq_queue_policy" { default = false }
variable "dlq_queue_policy_statements" { default = {} }
variable "source_dlq_queue_policy_documents" { default = [] }
variable "override_dlq_queue_policy_documents" { default = [] }

locals {
  conditions = "condition"
  name       = try(trimsuffix(var.name, ".fifo"), "")
  dlq_name   = try(trimsuffix(var.dlq_name, ".fifo"), "${local.name}-dlq")
  end        = var.fifo_queue ? ".fifo" : ""
  documents = { for key, it in {
    this = {
      arn        = try(aws_sqs_queue.this[0].arn, "")
      sources    = var.source_queue_policy_documents
      overrides  = var.override_queue_policy_documents
      statements = var.queue_policy_statements
    }
    dlq = {
      arn        = try(aws_sqs_queue.dlq[0].arn, "")
      sources    = var.source_dlq_queue_policy_documents
      overrides  = var.override_dlq_queue_policy_documents
      statements = var.dlq_queue_policy_statements
    }
    } : key => merge(it, {
      statements = [for statement in coalesce(it.statements, {}) : merge(statement, {
        resources = try(coalesce(statement.resources), [it.arn])
        when      = concat(try(coalesce(statement.condition), []), try(coalesce(statement.conditions), []))
      })]
  }) }
}

resource "aws_sqs_queue" "this" {
  count       = var.create ? 1 : 0
  region      = var.region
  name        = var.use_name_prefix || local.name == "" ? null : "${local.name}${local.end}"
  name_prefix = var.use_name_prefix ? "${local.name}-" : null
  tags        = var.tags
}

resource "aws_sqs_queue_policy" "this" {
  count     = var.create && var.create_queue_policy ? 1 : 0
  queue_url = aws_sqs_queue.this[0].url
  policy    = data.aws_iam_policy_document.of["this"].json
}

resource "aws_sqs_queue" "dlq" {
  count       = var.create && var.create_dlq ? 1 : 0
  region      = var.region
  name        = var.use_name_prefix ? null : "${local.dlq_name}${local.end}"
  name_prefix = var.use_name_prefix ? "${local.dlq_name}-" : null
  tags        = merge(var.tags, var.dlq_tags)
}

resource "aws_sqs_queue_policy" "dlq" {
  count     = var.create && var.create_dlq && var.create_dlq_queue_policy ? 1 : 0
  queue_url = aws_sqs_queue.dlq[0].url
  policy    = data.aws_iam_policy_document.of["dlq"].json
}

output "queue_arn" { value = try(aws_sqs_queue.this[0].arn, null) }
output "queue_id" { value = try(aws_sqs_queue.this[0].id, null) }
output "queue_name" { value = try(aws_sqs_queue.this[0].name, null) }
output "queue_url" { value = try(aws_sqs_queue.this[0].url, null) }
output "dead_letter_queue_arn" { value = try(aws_sqs_queue.dlq[0].arn, null) }
output "dead_letter_queue_id" { value = try(aws_sqs_queue.dlq[0].id, null) }
output "dead_letter_queue_name" { value = try(aws_sqs_queue.dlq[0].name, null) }
output "dead_letter_queue_url" { value = try(aws_sqs_queue.dlq[0].url, null) }
